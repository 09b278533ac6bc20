import { unique } from '../../../shared/collections.js';
import { HOLD_SYNC, titleOfStep } from '../../../shared/gitops/steps.js';
import { keyOf } from '../../../shared/kube/objects.js';
import type { ActionStep, Op, PlanSummary } from '../../../shared/sdk/core.js';
import { after, timestamp } from '../../../shared/time/clock.js';
import { HOUR, MINUTE } from '../../../shared/time/duration.js';
import { WORKLOAD_TYPES } from '../../../shared/workloads/workload.js';
import { releaseSync } from './actions.js';
import { type ChangeState, describeHold, isWatched } from './changes.js';
import type { RunbookRun } from './kind.js';
import type { RunInput, RunState } from './state.js';

/**
 * How often to read a run's targets again. The sweep reports changes to workloads, ConfigMaps and nodes, but the other
 * targets must be polled.
 */
const POLL_INTERVAL = { watched: 5 * MINUTE, held: HOUR };

const describeHolds = (changes: ChangeState[]): string[] => changes.flatMap(({ undo }) => describeHold(undo) ?? []);

export const holdsAmong = (changes: ChangeState[], state?: RunState): string[] =>
  describeHolds(changes.filter(({ isInPlace }) => isInPlace)).filter((hold) => !state?.endedHolds?.includes(hold));

/**
 * Remembers the holds that have ended. For example, if a node is cordoned again after someone uncordoned it, the new
 * cordon is not this run's.
 */
export function endedHoldsOf({ observed: { changes = [] }, state }: RunInput): string[] | undefined {
  const ended = unique([...(state?.endedHolds ?? []), ...describeHolds(changes.filter(({ isInPlace }) => !isInPlace))]);
  return ended.length > 0 ? ended : undefined;
}

/** What the run keeps paused or isolated. This comes from the plan until the targets have been read after its end. */
export function holdsOf(
  begun: PlanSummary | undefined,
  { observed: { changes }, state, plan, lastPlan }: RunInput,
): string[] {
  if (!begun || (!plan && lastPlan?.outcome === 'Undone')) return [];
  if (changes && !plan) return holdsAmong(changes, state);
  return unique(begun.undoSteps.flatMap((step) => ('action' in step && !step.isTransient && describeHold(step)) || []));
}

/** Maps an action on a workload to the Runbook step that uses it. Other targets have only one kind of step. */
const WORKLOAD_STEPS: Record<string, 'rollback' | 'scale'> = { restoreTemplate: 'rollback', setFields: 'scale' };

/** Whether a later run has changed the same thing, in which case that run watches for a revert. */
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

/** The first revert of a change that a successful run made, if there has been one. */
export function revertOf({ resource, observed, state = {}, plan, lastPlan, now }: RunInput): RunState['revert'] {
  if (state.revert || lastPlan?.outcome !== 'Succeeded' || plan) return state.revert;
  const message = observed.changes?.find(
    ({ undo, revert }) =>
      revert && isWatched(undo, resource, state.finishedAt, now) && !isTakenOver(undo, resource, observed.others),
  )?.revert;
  return message ? { message, at: timestamp(now) } : undefined;
}

export function nextReadOf({ resource, observed: { changes = [] }, state, now }: RunInput): Date | undefined {
  if (
    !state?.revert &&
    !state?.resolved &&
    changes.some(({ undo }) => isWatched(undo, resource, state?.finishedAt, now))
  )
    return after(now, POLL_INTERVAL.watched);
  return holdsAmong(changes, state).length > 0 ? after(now, POLL_INTERVAL.held) : undefined;
}

/** Resumes the GitOps syncs that a deleted run still holds, since nothing else would. */
export const syncReleasesAmong = (changes: ChangeState[]): Op[] =>
  changes
    .filter(({ undo, isInPlace }) => undo.action === HOLD_SYNC && isInPlace)
    .map((change) =>
      releaseSync({
        description: `Let go of the sync of ${titleOfStep(change.undo)}, since the run was deleted.`,
        target: keyOf(change.undo.target),
        args: change,
      }),
    );
