import { pinned, targetOf } from '../../../shared/engine/plans/object-action.js';
import type { PlanAction, PlanCheck, Reading, Repertoire } from '../../../shared/engine/plans/plan.js';
import type { Reader } from '../../../shared/engine/reconciler.js';
import { nodes, type Pod, pods } from '../../../shared/kube/builtins.js';
import { isConflict, isThrottled } from '../../../shared/kube/errors.js';
import { SYSTEM_NAMESPACE } from '../../../shared/names.js';
import { isPlatform } from '../../../shared/ownership.js';
import { hasEnded } from '../../../shared/workloads/workload.js';
import type { StepOf } from './fields.js';
import { existing, type Pinned, type Pinning, Unfit } from './pinning.js';
import { setStep } from './settings.js';

/** So that one try fits in an invocation. */
const EVICTIONS_PER_TRY = 100;
import { controllerOf } from '../../../shared/kube/objects.js';

const nameOf = ({ metadata }: Pod): string => `${metadata.namespace}/${metadata.name}`;

/** The pods that a drain moves, and those that it leaves since nothing would make them again. */
async function podsOn(node: string, read: Reader): Promise<{ movable: Pod[]; bare: Pod[] }> {
  const running = (await read.list(pods, { fieldSelector: `spec.nodeName=${node}` })).filter((pod) => !hasEnded(pod));
  return {
    movable: running.filter((pod) => !['DaemonSet', 'Node', undefined].includes(controllerOf(pod)?.kind)),
    bare: running.filter((pod) => !controllerOf(pod)),
  };
}

export async function pinDrain({ node: field, timeout = '15m' }: StepOf<'drain'>, pinning: Pinning): Promise<Pinned> {
  const node = await existing(nodes, field, pinning);
  const target = targetOf(node);
  const { bare } = await podsOn(target.name, pinning.read);
  return {
    steps: [
      setStep(node, { unschedulable: true }, `Cordon Node ${target.name}`),
      { action: 'evictPods', target, args: {}, within: timeout, description: `Evict the pods of Node ${target.name}` },
      { verify: [{ check: 'nodeIsDrained', target, args: {}, description: 'they have gone' }], within: timeout },
    ],
    subjects: [node],
    warnings:
      bare.length > 0 ? [`These pods have no controller, and stay: ${bare.slice(0, 10).map(nameOf).join(', ')}.`] : [],
  };
}

export function checkMayDrain(pinning: Pinning): void {
  if (!isPlatform(pinning))
    throw new Unfit(
      'NotAllowed',
      `Only a Runbook in ${SYSTEM_NAMESPACE} may drain a node. Remove the step, or ask the platform team.`,
    );
}

const evictPods: PlanAction<unknown, Reading & { left: Pod[] }> = {
  async read({ target }, read) {
    // A node that has gone, as an autoscaler makes an empty one do, is drained.
    const { movable = [] } = (await pinned([nodes], target, read)) ? await podsOn(target.name, read) : {};
    const left = movable.filter(({ metadata }) => !metadata.deletionTimestamp);
    return { left, value: left.map(nameOf) };
  },
  reached: (_, { value }) => (value as string[]).length === 0,
  async apply(_, { left }, write) {
    const held = left.slice(EVICTIONS_PER_TRY);
    for (const pod of left.slice(0, EVICTIONS_PER_TRY)) {
      await write.evict(pod.metadata).catch((error: unknown) => {
        if (!isThrottled(error) && !isConflict(error)) throw error; // a disruption budget answers 429
        held.push(pod);
      });
    }
    return held.map(nameOf);
  },
};

const nodeIsDrained: PlanCheck = {
  async run({ target }, read) {
    const { movable } = await podsOn(target?.name ?? '', read);
    return movable.length === 0
      ? { outcome: 'pass', message: `Node ${target?.name} is drained.` }
      : { outcome: 'pending', message: `Still there: ${movable.slice(0, 10).map(nameOf).join(', ')}.` };
  },
};

export const drainRepertoire: Repertoire = { actions: { evictPods }, checks: { nodeIsDrained } };
