import { unique } from '../../../shared/collections.js';
import { pods } from '../../../shared/kube/builtins.js';
import { controllerOf } from '../../../shared/kube/objects.js';
import { defineCheck, type Reader } from '../../../shared/sdk/core.js';
import { pathOfPod } from '../../../shared/workloads/drain.js';
import { hasEnded, isReady, replicaSets, replicasOf, statefulSets } from '../../../shared/workloads/workload.js';
import type { Owner } from './state.js';

export const podsHaveMoved = defineCheck<Owner[]>('podsHaveMoved', async ({ args: owners }, { read }) => {
  const namespaces = unique(owners.map(({ namespace }) => namespace));
  const problems = (await Promise.all(namespaces.map((namespace) => problemsIn(namespace, owners, read)))).flat();
  return problems.length === 0
    ? { outcome: 'pass', message: 'Its pods run elsewhere.' }
    : { outcome: 'pending', message: problems.slice(0, 5).join(' ') };
});

async function problemsIn(namespace: string, everyOwner: Owner[], read: Reader): Promise<string[]> {
  const owners = everyOwner.filter((owner) => owner.namespace === namespace);
  const livePods = await read.list(
    pods,
    { namespace },
    (pod) =>
      !pod.metadata.deletionTimestamp && !hasEnded(pod) && owners.some(({ uid }) => uid === controllerOf(pod)?.uid),
  );
  const livePodsOf = ({ uid }: Owner) => livePods.filter((pod) => controllerOf(pod)?.uid === uid);
  const unready = owners.flatMap(livePodsOf).filter((pod) => !isReady(pod));
  const problems = unready.map((pod) => `${pathOfPod(pod)} is not Ready.`);

  // A pod that a quota or a webhook refuses never appears, so also compare each owner's pods with its desired count.
  const shrunk = owners.filter((owner) => livePodsOf(owner).length < owner.pods);
  if (shrunk.length === 0) return problems;
  const sets = (await Promise.all([replicaSets, statefulSets].map((type) => read.list(type, { namespace })))).flat();
  for (const owner of shrunk) {
    const set = sets.find(({ metadata }) => metadata.uid === owner.uid && !metadata.deletionTimestamp);
    const { length } = livePodsOf(owner);
    if (set && length < replicasOf(set))
      problems.push(`${set.kind} ${namespace}/${set.metadata.name} has ${length} of its ${replicasOf(set)} pods.`);
  }
  return problems;
}
