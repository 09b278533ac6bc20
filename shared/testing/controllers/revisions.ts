import type { Pod } from '../../kube/builtins.js';
import type { Request } from '../../kube/connection.js';
import type { KubeObject, ResourceType } from '../../kube/objects.js';
import type { PodTemplate, Workload } from '../../workloads/types.js';
import { REVISION_LABEL } from '../../workloads/workload.js';
import { controllerRevisions } from '../cluster/types.js';
import { childrenOf, type ControlledCluster, creating, ownedBy } from './controller.js';
import { hashOf } from './pods.js';

type Revision = KubeObject & { data: { spec: { template: PodTemplate } } };

export const revisionOf = ({ metadata }: Pod): string | undefined => metadata.labels?.[REVISION_LABEL];

const hashes = new WeakMap<PodTemplate, string>();

/** The ControllerRevisions of a StatefulSet or a DaemonSet, and the write that records its present template. */
export function historyOf(type: ResourceType, workload: Workload, cluster: ControlledCluster) {
  const { metadata, spec } = workload;
  const hash = hashes.get(spec.template) ?? hashOf(spec.template);
  hashes.set(spec.template, hash);
  const name = `${metadata.name}-${hash}`;
  const kept = childrenOf(workload, cluster.objects(controllerRevisions as ResourceType<Revision>));
  const templateNamed = (wanted: string) => kept.find((each) => each.metadata.name === wanted)?.data.spec.template;
  const manifest = {
    metadata: {
      namespace: metadata.namespace,
      name,
      labels: spec.template.metadata?.labels,
      ownerReferences: ownedBy(type, workload),
    },
    revision: kept.length + 1,
    data: { spec: { template: spec.template } },
  };
  const recording: Request[] = templateNamed(name) ? [] : [creating(controllerRevisions, manifest)];
  return { hash, name, templateNamed, recording };
}
