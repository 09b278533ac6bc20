import { mapConcurrently } from '../../../shared/collections.js';
import { type Pod, pods, type Service, services } from '../../../shared/kube/builtins.js';
import { labelSelectorOf, selects } from '../../../shared/kube/selectors.js';
import { createObject, type Op, patchObject, type Reader } from '../../../shared/sdk/core.js';
import type { Workload } from '../../../shared/workloads/types.js';
import { type LiveDeployment, pinOf } from './live-deployment.js';
import {
  CANARY_OF_KEY,
  canaryServiceName,
  childMetadataOf,
  HASH_LABEL,
  labelValueFor,
  STABLE_SERVICE_LABEL,
} from './names.js';

export function wouldSelect({ spec: { selector = {} } }: Service, labels: Record<string, string> = {}): boolean {
  const terms = Object.entries(selector).filter(([key]) => key !== HASH_LABEL);
  return terms.length > 0 && selects({ matchLabels: Object.fromEntries(terms) }, labels);
}

/**
 * The Services that select only this Deployment's pods. Pinning one that also selects others would cut those off.
 * `isOther` says whether a pod is a live one of another workload.
 */
export async function ownServicesAmong(
  all: Service[],
  { name, stable, isOther }: { name: string; stable?: Workload; isOther: (pod: Pod) => boolean },
  read: Reader,
): Promise<Service[]> {
  const own = await mapConcurrently(all, 4, async (service) => {
    const { metadata, spec } = service;
    if (metadata.annotations?.[CANARY_OF_KEY] === labelValueFor(name)) return [service];
    if (pinOf(service) || !wouldSelect(service, stable?.spec.template.metadata?.labels)) return [];
    const labelSelector = labelSelectorOf({ matchLabels: spec.selector });
    const others = await read.list(pods, { namespace: metadata.namespace, labelSelector }, isOther);
    return others.length > 0 ? [] : [service];
  });
  return own.flat();
}

/** Pins the Deployment's Services to the pods with this hash. Without a hash, they select all its pods again. */
export const pinServicesOps = (
  { name, services: own }: LiveDeployment,
  hash: string | undefined,
  whose: string,
): Op[] =>
  own
    .filter((service) => pinOf(service) !== hash)
    .map((service) =>
      patchObject(
        services,
        service,
        {
          metadata: { annotations: { [CANARY_OF_KEY]: hash ? labelValueFor(name) : null } },
          spec: { selector: { [HASH_LABEL]: hash ?? null } },
        },
        {
          action: 'pointService',

          to: hash,
          description: `Pointed Service ${service.metadata.name} at ${whose} pods.`,
        },
      ),
    );

function canaryServiceOf({ metadata, spec }: Service, deployment: Workload, hash: string, isRouted: boolean) {
  const made = childMetadataOf(deployment);
  const healthChecks = Object.entries(metadata.annotations ?? {}).filter(([key]) =>
    key.startsWith('alb.ingress.kubernetes.io/'),
  );
  return {
    metadata: {
      ...made,
      name: canaryServiceName(metadata.name),
      labels: { ...made.labels, [STABLE_SERVICE_LABEL]: metadata.name },
      annotations: Object.fromEntries(healthChecks),
    },
    spec: {
      // An ALB whose targets are instances, behind an Ingress or a Gateway, reaches pods through a node port.
      type: isRouted && spec.type !== 'ClusterIP' ? 'NodePort' : 'ClusterIP',
      clusterIP: spec.clusterIP === 'None' ? 'None' : undefined,
      ports: spec.ports?.map((port) => ({ ...port, nodePort: undefined })),
      selector: { ...spec.selector, [HASH_LABEL]: hash },
    },
  };
}

export function canaryServiceOps(
  { services: own, canaryServices, router }: LiveDeployment,
  deployment: Workload,
  hash: string,
): Op[] {
  return own.flatMap((service) => {
    const name = canaryServiceName(service.metadata.name);
    const canaryService = canaryServices.find(({ metadata }) => metadata.name === name);
    const description = `Pointed Service ${name} at the canary's pods.`;
    if (!canaryService)
      return createObject(services, canaryServiceOf(service, deployment, hash, router !== undefined), {
        action: 'addService',
        description,
      });
    const changes = { spec: { selector: { [HASH_LABEL]: hash } } };
    return pinOf(canaryService) === hash
      ? []
      : patchObject(services, canaryService, changes, { action: 'pointService', to: hash, description });
  });
}
