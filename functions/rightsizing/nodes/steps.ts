import { describeRefusal, isFinalRefusal } from '../../../shared/aws/errors.js';
import { objectAction, pinned } from '../../../shared/engine/plans/object-action.js';
import {
  type ActionRegistry,
  combineRegistries,
  type PlanAction,
  type Reading,
  StepRefused,
} from '../../../shared/engine/plans/plan.js';
import { type Node, nodes } from '../../../shared/kube/builtins.js';
import { drainRegistry, pathOfPod, podsOn } from '../../../shared/workloads/drain.js';
import type { NodeGroups } from './groups.js';
import { podsHaveMoved } from './moved.js';
import { cordonPatch, type GrowArgs, markedBy, type RemoveArgs } from './plan.js';

function refusing(error: unknown): never {
  throw isFinalRefusal(error, 'ScalingActivityInProgressFault') ? new StepRefused(describeRefusal(error)) : error;
}

const cordon = objectAction<{ by: string | null }, Node>({
  types: [nodes],
  valueOf: (node) => ({ by: (node.spec?.unschedulable && markedBy(node)) || null }),
  wanted: (args) => args,
  changes: (_, { by }) => cordonPatch(by),
  undo: (step) => [{ ...step, args: { by: null }, description: `Uncordon Node ${step.target.name}` }],
});

export function nodeRegistry(groups: NodeGroups): ActionRegistry {
  const addNodes: PlanAction<GrowArgs> = {
    async read({ args }) {
      const group = await groups.scalingGroup(args.scalingGroup);
      return group && { value: group.desired };
    },
    // Also with more: lowering the count would end instances that nobody has drained.
    reached: ({ args }, { value }) => (value as number) >= args.count,
    apply: ({ args }) => groups.grow(args.scalingGroup, args.count).then(() => args.count, refusing),
  };

  const removeNode: PlanAction<RemoveArgs, Reading & { objection?: string }> = {
    async read({ target, args }, read) {
      const group = await groups.scalingGroup(args.scalingGroup);
      if (!group?.instances.some(({ id, isInService }) => id === args.instance && isInService))
        return { value: 'ended' };
      const [node, { movable, bare }] = await Promise.all([pinned([nodes], target, read), podsOn(target.name, read)]);
      const [stayed] = [...movable, ...bare];
      const objection = !node?.spec?.unschedulable
        ? 'the node is no longer cordoned'
        : stayed && `${pathOfPod(stayed)} runs on it`;
      return { value: 'in service', objection };
    },
    reached: (_, { value }) => value === 'ended',
    async apply({ args }, { objection }) {
      if (objection) throw new StepRefused(objection);
      return groups.remove(args.instance).then(() => 'ended', refusing);
    },
  };

  return combineRegistries(drainRegistry, { actions: { cordon, addNodes, removeNode }, checks: { podsHaveMoved } });
}
