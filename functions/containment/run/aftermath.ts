import { unique } from '../../../shared/collections.js';
import { titleOf } from '../../../shared/engine/plans/object-action.js';
import type { ActionStep } from '../../../shared/engine/plans/plan.js';
import type { Run } from '../../../shared/engine/plans/run.js';
import type { Step } from '../../../shared/engine/reconciler.js';
import { HOLD_SYNC } from '../../../shared/gitops/hold.js';
import { keyOf } from '../../../shared/kube/objects.js';
import { after, timestamp } from '../../../shared/time/clock.js';
import { HOUR, MINUTE } from '../../../shared/time/duration.js';
import { WORKLOAD_TYPES } from '../../../shared/workloads/workload.js';
import { type ChangeState, describeHold, isWatched } from './changes.js';
import type { RunbookRun } from './kind.js';
import type { RunInput, RunMemo } from './state.js';

/** The sweep finds a change to a workload, a ConfigMap or a node. Nothing tells of one to the other targets. */
const READ_AGAIN = { watched: 5 * MINUTE, held: HOUR };

export type ReleaseStep = Step & { action: 'releaseSync'; change: ChangeState };

const describeHolds = (changes: ChangeState[]): string[] => changes.flatMap(({ undo }) => describeHold(undo) ?? []);

export const holdsAmong = (changes: ChangeState[], memo?: RunMemo): string[] =>
  describeHolds(changes.filter(({ isInPlace }) => isInPlace)).filter((hold) => !memo?.endedHolds?.includes(hold));

/** If a node is cordoned again after someone uncordoned it, that cordon is not this run's. */
export function endedHoldsOf({ observed: { changes = [] }, memo }: RunInput): string[] | undefined {
  const ended = unique([...(memo?.endedHolds ?? []), ...describeHolds(changes.filter(({ isInPlace }) => !isInPlace))]);
  return ended.length > 0 ? ended : undefined;
}

/** Until the targets have been read after the plan's end, the plan itself tells what is held. */
export function holdsOf(begun: Run | undefined, { observed: { changes }, memo, plans }: RunInput): string[] {
  if (!begun || (!plans?.run && plans?.last?.outcome === 'Undone')) return [];
  if (changes && !plans?.run) return holdsAmong(changes, memo);
  const left = plans?.run?.phase === 'Undoing' ? begun.undo.slice(begun.position) : begun.undo;
  return unique(left.flatMap((step) => ('action' in step && !step.isTransient && describeHold(step)) || []));
}

/** Of the steps that act on a workload, the one that has each action. Other targets have one sort of step. */
const WORKLOAD_STEPS: Record<string, 'rollback' | 'scale'> = { restoreTemplate: 'rollback', setFields: 'scale' };

/** Whether a later run has set the same thing, which is then that run's to watch. */
function isTakenOver({ action, target }: ActionStep, run: RunbookRun, others: RunbookRun[] = []): boolean {
  const step = WORKLOAD_TYPES.some(({ kind }) => kind === target.kind) ? WORKLOAD_STEPS[action] : undefined;
  return others.some(
    ({ metadata, spec, status }) =>
      metadata.uid !== run.metadata.uid &&
      spec.createdAt >= run.spec.createdAt &&
      status?.phase !== 'Undone' &&
      status?.targets?.includes(keyOf(target)) &&
      (!step || spec.steps.some((each) => each[step])),
  );
}

/** Whether something has taken back a change of a run that succeeded. */
export function revertOf({ resource, observed, memo = {}, plans, now }: RunInput): RunMemo['revert'] {
  if (memo.revert || plans?.last?.outcome !== 'Succeeded' || plans.run) return memo.revert;
  const message = observed.changes?.find(
    ({ undo, revert }) =>
      revert && isWatched(undo, resource, memo.finishedAt, now) && !isTakenOver(undo, resource, observed.others),
  )?.revert;
  return message ? { message, at: timestamp(now) } : undefined;
}

export function nextReadOf({ resource, observed: { changes = [] }, memo, now }: RunInput): Date | undefined {
  if (!memo?.revert && changes.some(({ undo }) => isWatched(undo, resource, memo?.finishedAt, now)))
    return after(now, READ_AGAIN.watched);
  return holdsAmong(changes, memo).length > 0 ? after(now, READ_AGAIN.held) : undefined;
}

/** Nothing would turn a sync on again once its run has gone. */
export const releaseStepsFor = (changes: ChangeState[]): ReleaseStep[] =>
  changes
    .filter(({ undo, isInPlace }) => undo.action === HOLD_SYNC && isInPlace)
    .map((change) => ({
      action: 'releaseSync',
      reason: 'SyncReleased',
      message: `Let go of the sync of ${titleOf(change.undo.target)}, since the run was deleted.`,
      target: keyOf(change.undo.target),
      isCompensating: true,
      change,
    }));
