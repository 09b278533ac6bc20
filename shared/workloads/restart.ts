import type { KubePermission } from '../engine/definition.js';
import { objectAction, pinned, titleOf } from '../engine/plans/object-action.js';
import type { ActionRegistry, ActionStep, CheckRef, CheckResult, PlanCheck, Target } from '../engine/plans/plan.js';
import { pods } from '../kube/builtins.js';
import { lastOtherManager } from '../kube/managers.js';
import type { Workload } from './types.js';
import { rolloutOf, WORKLOAD_TYPES } from './workload.js';

/** An annotation of the pod template. Setting it rolls the workload, and setting it again does not. */
export interface Mark {
  key: string;
  value: string;
}

export const markOn = ({ spec }: Workload, key: string): string | undefined =>
  spec.template.metadata?.annotations?.[key];

export const restartStep = (target: Target, args: Mark): ActionStep<Mark> => ({
  action: 'restartWorkload',
  target,
  args,
  description: `Restart ${titleOf(target)}`,
});

/** With a mark, it also fails if that has been taken off. */
export const isBackCheck = (target: Target, mark?: Mark): CheckRef<Mark | undefined> => ({
  check: 'workloadIsBack',
  target,
  args: mark,
  description: `${titleOf(target)} is back`,
});

const restartWorkload = objectAction<Mark, Workload>({
  types: WORKLOAD_TYPES,
  valueOf: (workload, { key }) => ({ [key]: markOn(workload, key) ?? null }),
  wanted: ({ key, value }) => ({ [key]: value }),
  changes: (_, { key, value }) => ({ spec: { template: { metadata: { annotations: { [key]: value } } } } }),
});

const workloadIsBack: PlanCheck<Mark | undefined> = {
  async run({ target, args: mark }, read): Promise<CheckResult> {
    const workload = target && (await pinned(WORKLOAD_TYPES, target, read));
    if (!target || !workload) return { outcome: 'pass', message: 'The workload is gone.' };
    if (mark && markOn(workload, mark.key) !== mark.value) {
      const message = `The restart of ${titleOf(target)} was undone by the field manager "${lastOtherManager(workload) ?? 'unknown'}".`;
      return { outcome: 'fail', message };
    }
    const { isComplete, hasTimedOut, updated, summary } = rolloutOf(workload);
    const message = `${titleOf(target)} has ${isComplete ? '' : 'not '}come back: ${summary}.`;
    // Only updated pods count as progress: one that crash-loops keeps changing the number that are available.
    return { outcome: isComplete ? 'pass' : hasTimedOut ? 'fail' : 'pending', message, progress: String(updated) };
  },
};

export const restartRegistry: ActionRegistry = { actions: { restartWorkload }, checks: { workloadIsBack } };

export const RESTART_PERMISSIONS: KubePermission[] = [
  ...WORKLOAD_TYPES.map((type) => ({ type, verbs: ['get', 'list', 'patch'] })),
  { type: pods, verbs: ['list'] },
];
