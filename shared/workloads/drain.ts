import type { Reader } from '../engine/clients.js';
import type { KubePermission } from '../engine/definition.js';
import { pinned } from '../engine/plans/object-action.js';
import type { ActionRegistry, PlanAction, PlanCheck, PlanStep, Reading, Target } from '../engine/plans/plan.js';
import { nodes, type Pod, pods } from '../kube/builtins.js';
import { isConflict, isForbidden, isServerFault, isThrottled } from '../kube/errors.js';
import { controllerOf } from '../kube/objects.js';
import { hasEnded } from './workload.js';

/** So that one try fits in an invocation. */
const EVICTIONS_PER_TRY = 100;

export const pathOfPod = ({ metadata }: Pod): string => `${metadata.namespace}/${metadata.name}`;

/** A DaemonSet's pod, or a static one. It goes with its node. */
export const belongsToNode = (pod: Pod): boolean => ['DaemonSet', 'Node'].includes(controllerOf(pod)?.kind ?? '');

/** The pods that a drain moves, and those that it leaves since nothing would make them again. */
export async function podsOn(node: string, read: Reader): Promise<{ movable: Pod[]; bare: Pod[] }> {
  const running = (await read.list(pods, { fieldSelector: `spec.nodeName=${node}` })).filter((pod) => !hasEnded(pod));
  return {
    movable: running.filter((pod) => controllerOf(pod) && !belongsToNode(pod)),
    bare: running.filter((pod) => !controllerOf(pod)),
  };
}

/** For a node that has been cordoned. */
export const drainSteps = (target: Target, within: string): PlanStep[] => [
  { action: 'evictPods', target, args: {}, within, description: `Evict the pods of Node ${target.name}` },
  { verify: [{ check: 'nodeIsDrained', target, args: {}, description: 'they have gone' }], within },
];

/** Whether the API server has refused to evict this one pod, so that the others can still go. */
const isPodHeld = (error: unknown): boolean =>
  isThrottled(error) || // a disruption budget answers 429
  isConflict(error) ||
  (isServerFault(error) && error.message.includes('more than one PodDisruptionBudget')) ||
  // The namespace's controller is about to delete the pod.
  (isForbidden(error) && error.message.includes('because it is being terminated'));

const evictPods: PlanAction<unknown, Reading & { left: Pod[] }> = {
  async read({ target }, read) {
    // A node that has gone, as an autoscaler makes an empty one do, is drained.
    const { movable = [] } = (await pinned([nodes], target, read)) ? await podsOn(target.name, read) : {};
    const left = movable.filter(({ metadata }) => !metadata.deletionTimestamp);
    return { left, value: left.map(pathOfPod) };
  },
  reached: (_, { value }) => (value as string[]).length === 0,
  async apply(_, { left }, write) {
    const held = left.slice(EVICTIONS_PER_TRY);
    for (const pod of left.slice(0, EVICTIONS_PER_TRY)) {
      await write.evict(pod.metadata).catch((error: unknown) => {
        if (!isPodHeld(error)) throw error;
        held.push(pod);
      });
    }
    return held.map(pathOfPod);
  },
};

const nodeIsDrained: PlanCheck = {
  async run({ target }, read) {
    const { movable } = await podsOn(target?.name ?? '', read);
    return movable.length === 0
      ? { outcome: 'pass', message: `Node ${target?.name} is drained.` }
      : { outcome: 'pending', message: `Still there: ${movable.slice(0, 10).map(pathOfPod).join(', ')}.` };
  },
};

export const drainRegistry: ActionRegistry = { actions: { evictPods }, checks: { nodeIsDrained } };

export const DRAIN_PERMISSIONS: KubePermission[] = [
  { type: nodes, verbs: ['get', 'patch'] },
  { type: pods, verbs: ['list'] },
  { type: pods, subresource: 'eviction', verbs: ['create'] },
];
