import type { V1PodSpec } from '@kubernetes/client-node';
import { pods } from '../../shared/kube/builtins.js';
import type { KubeObject, ObjectName } from '../../shared/kube/objects.js';
import { WORKLOAD_TYPES } from '../../shared/workloads/workload.js';

/** A selector that takes one of these takes its claims too, whatever their labels. */
export const CLAIM_USERS = [pods, ...WORKLOAD_TYPES];

type Volumes = Pick<V1PodSpec, 'volumes'>;
interface ClaimUser extends KubeObject {
  spec?: Volumes & { template?: { spec?: Volumes }; volumeClaimTemplates?: KubeObject[] };
}

export function usesClaim(user: { metadata: ObjectName }, claim: ObjectName): boolean {
  const { metadata, spec } = user as ClaimUser;
  const { volumes = [] } = spec?.template?.spec ?? spec ?? {};
  const stem = claim.name.replace(/-\d+$/, '');
  return (
    metadata.namespace === claim.namespace &&
    (volumes.some(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName === claim.name) ||
      (spec?.volumeClaimTemplates ?? []).some((template) => stem === `${template.metadata.name}-${metadata.name}`))
  );
}
