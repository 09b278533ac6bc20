import { mapConcurrently, sameJson } from '../../../shared/collections.js';
import type { Sync } from '../../../shared/gitops/sync.js';
import { END_SYNC, HOLD_SYNC, type HoldArgs } from '../../../shared/gitops/steps.js';
import { isGitOpsManager, toolOf } from '../../../shared/gitops/tools.js';
import { keyOf } from '../../../shared/kube/objects.js';
import {
  actionNamed,
  type ActionStep,
  lastingAmong,
  type Op,
  type PlanAction,
  type PlanSummary,
  type ReadContext,
  type Reading,
  StepRefused,
} from '../../../shared/sdk/core.js';
import { REGISTRY } from '../steps/registry.js';
import { repeatStep } from './actions.js';
import type { Overwrite, RunInput } from './state.js';

// A sync that had begun before its hold can still overwrite a step. While its plan runs, a run takes such a step again.

/** After this, the step stays overwritten, and the run fails because its change is not in place. */
const MAX_REPEATS = 3;

/** The finished steps that a sync could overwrite, with the holds first. There are none if the plan holds no sync. */
function exposedStepsOf({ proposal, stepsLeft, undoSteps }: PlanSummary): ActionStep[] {
  const done = proposal.steps.slice(0, proposal.steps.length - stepsLeft.length).filter((step) => 'action' in step);
  const ofSyncs = done.filter(({ action }) => action === HOLD_SYNC || action === END_SYNC);
  const hasChanged = ({ action, target }: ActionStep) =>
    action === END_SYNC ||
    undoSteps.some((each) => 'action' in each && each.action === action && sameJson(each.target, target));
  return ofSyncs.length > 0 ? [...ofSyncs, ...lastingAmong(done.toReversed(), REGISTRY)].filter(hasChanged) : [];
}

/** What a person has changed or started stays, and so does a revision other than the one that the step replaced. */
function isOverwritten(step: ActionStep, reading: Reading): boolean {
  const { action, args } = step;
  // A parent that is not held would only enable the sync once more.
  if (action === HOLD_SYNC && !(args as HoldArgs).parent) return false;
  if (action !== END_SYNC)
    return isGitOpsManager(reading.changedBy) && (!('expect' in step) || sameJson(step.expect, reading.value));
  const { sync } = reading as Reading & { sync: Sync };
  const tool = toolOf(sync);
  return !tool.isOn(sync) && sync.operation?.initiatedBy?.automated === true && tool.ending?.(sync) !== undefined;
}

export async function overwritesIn(plan: PlanSummary, context: ReadContext): Promise<Overwrite[]> {
  const found = await mapConcurrently(exposedStepsOf(plan), 8, async (step) => {
    const action = actionNamed<PlanAction>(REGISTRY.actions, step.action);
    const reading = await action?.read(step, context).catch((error: unknown) => {
      if (!(error instanceof StepRefused)) throw error;
    });
    return reading && !action?.isDone(step, reading) && isOverwritten(step, reading) ? [{ step, reading }] : [];
  });
  return found.flat();
}

/** One at a time, because two steps may have the same target. */
export function repeatsOf({ observed, state }: RunInput): Op[] {
  const timesOf = ({ description }: ActionStep) =>
    state?.repeats?.filter(({ step }) => step === description).length ?? 0;
  const next = observed.overwrites?.find(({ step }) => timesOf(step) < MAX_REPEATS);
  if (!next || observed.runbook?.spec.suspend) return [];
  const { step } = next;
  return [
    repeatStep({
      target: keyOf(step.target),
      to: `${step.action} ${timesOf(step)}`,
      description: `${step.description} again, because of a sync that was under way.`,
      args: next,
    }),
  ];
}
