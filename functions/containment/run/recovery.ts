import { isDisruptive, type PlanSummary, targetsOf, type UndoRequest } from '../../../shared/sdk/core.js';
import { after } from '../../../shared/time/clock.js';
import { MINUTE } from '../../../shared/time/duration.js';
import { isContainment, isOpen, recoveredAtOf, type RunbookRun } from './kind.js';
import type { RunInput } from './state.js';

/** How long a recovery must last before the undo, so that a flapping alarm does not keep undoing its containment. */
const MIN_RECOVERY = 5 * MINUTE;
const POLL_OTHER_RUNS_EVERY = 2 * MINUTE;

export const awaitsUndo = (run: RunbookRun, begun: PlanSummary): boolean =>
  run.spec.onRecovery === 'Undo' &&
  recoveredAtOf(run) !== undefined &&
  begun.phase !== 'Undoing' &&
  begun.undoSteps.length > 0;

/**
 * Whether the plan can be dropped because it has changed nothing yet. A plan that verifies before its first change is
 * kept, since it may be waiting for this recovery.
 */
function isNoLongerNeeded({ proposal, stepsLeft, phase, hasChanged }: PlanSummary): boolean {
  const first = stepsLeft.findIndex(isDisruptive);
  const before = proposal.steps.slice(0, proposal.steps.length - stepsLeft.length + first);
  return phase === 'Running' && !hasChanged && first >= 0 && !before.some((step) => 'verify' in step);
}

/** Whether a later containment of the same target depends on this run's change, or must be undone first. */
export const dependsOn = (other: RunbookRun, { spec }: RunbookRun, targets: string[]): boolean =>
  isContainment(other.spec.cause) &&
  other.spec.createdAt >= spec.createdAt &&
  other.status?.phase !== 'Undone' &&
  (!recoveredAtOf(other) || (isOpen(other) && other.spec.createdAt > spec.createdAt)) &&
  (other.status?.targets ?? []).some((target) => targets.includes(target));

/** Decides what a run that has begun does when its alarm or alert has recovered. */
export function onRecovery(
  begun: PlanSummary,
  { resource, observed, plan, now }: RunInput,
): { undo?: UndoRequest; requeueAt?: Date; note?: string } {
  const recoveredAt = recoveredAtOf(resource);
  const { trigger } = resource.spec.cause;
  if (!recoveredAt) return {};
  if (plan)
    return isNoLongerNeeded(begun)
      ? { undo: { id: 'needless', message: `${trigger} was over before its first change.` } }
      : {};
  if (!awaitsUndo(resource, begun)) return {};

  const undoAt = after(new Date(recoveredAt), MIN_RECOVERY);
  if (undoAt > now) return { requeueAt: undoAt };
  const other = observed.others?.find((each) => dependsOn(each, resource, targetsOf(begun.proposal)));
  if (!observed.others) return { requeueAt: now };
  return other
    ? {
        requeueAt: after(now, POLL_OTHER_RUNS_EVERY),
        note: `The undo waits while the run ${other.metadata.name} needs the same.`,
      }
    : { undo: { id: 'recovery', message: `${trigger} has been over since ${recoveredAt}.` } };
}
