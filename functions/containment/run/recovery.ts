import { isDisruptive, targetsOf, type UndoRequest } from '../../../shared/engine/plans/plan.js';
import type { Run } from '../../../shared/engine/plans/run.js';
import { after } from '../../../shared/time/clock.js';
import { MINUTE } from '../../../shared/time/duration.js';
import { isContainment, isOpen, recoveredAtOf, type RunbookRun } from './kind.js';
import type { RunInput } from './state.js';

/** An alarm that flaps must not have its containment taken away at each dip. */
const RECOVERY_HOLDS_FOR = 5 * MINUTE;
const ASK_OTHERS_EVERY = 2 * MINUTE;

export const awaitsUndo = (run: RunbookRun, begun: Run): boolean =>
  run.spec.onRecovery === 'Undo' &&
  recoveredAtOf(run) !== undefined &&
  begun.phase !== 'Undoing' &&
  begun.undo.length > 0;

/** Its first change is still to come. One that checks before it changes may be waiting for this very recovery. */
function isNeedless({ plan, phase, position, hasChanged }: Run): boolean {
  const first = plan.steps.findIndex((step, index) => index >= position && isDisruptive(step));
  return (
    phase === 'Running' && !hasChanged && first >= 0 && !plan.steps.slice(0, first).some((step) => 'verify' in step)
  );
}

/** A later containment of the same thing may rest on this one's change, or have to be undone first. */
const restsOn = (other: RunbookRun, { spec }: RunbookRun, targets: string[]): boolean =>
  isContainment(other.spec.cause) &&
  other.spec.createdAt >= spec.createdAt &&
  other.status?.phase !== 'Undone' &&
  (!recoveredAtOf(other) || (isOpen(other) && other.spec.createdAt > spec.createdAt)) &&
  (other.status?.targets ?? []).some((target) => targets.includes(target));

/** What the end of its alarm or alert means for a run that has begun. */
export function onRecovery(
  begun: Run,
  { resource, observed, plans, now }: RunInput,
): { undo?: UndoRequest; wakeAt?: Date; note?: string } {
  const recoveredAt = recoveredAtOf(resource);
  const { trigger } = resource.spec.cause;
  if (!recoveredAt) return {};
  if (plans?.run)
    return isNeedless(begun)
      ? { undo: { id: 'needless', message: `${trigger} was over before its first change.` } }
      : {};
  if (!awaitsUndo(resource, begun)) return {};

  const undoAt = after(new Date(recoveredAt), RECOVERY_HOLDS_FOR);
  if (undoAt > now) return { wakeAt: undoAt };
  const other = observed.others?.find((each) => restsOn(each, resource, targetsOf(begun.plan)));
  if (!observed.others) return { wakeAt: now };
  return other
    ? {
        wakeAt: after(now, ASK_OTHERS_EVERY),
        note: `Its undo waits while the run ${other.metadata.name} needs the same.`,
      }
    : { undo: { id: 'recovery', message: `${trigger} has been over since ${recoveredAt}.` } };
}
