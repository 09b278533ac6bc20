import { keyOf } from '../../../shared/kube/objects.js';
import type { Op, PlanSummary, Request } from '../../../shared/sdk/core.js';
import { timestamp } from '../../../shared/time/clock.js';
import { releaseHold } from './actions.js';
import { endedHoldsOf, nextReadOf } from './after-plan.js';
import { type ChangeState, describeHold, isIsolation } from './changes.js';
import type { RunInput, RunState } from './state.js';

// `outrigger resolve` says that the cause is fixed. The run stops, releases its holds and keeps its other changes.

/** An isolated pod may be compromised, and no commit fixes that. It stays isolated until someone deletes it. */
function isToRelease({ undo, isInPlace }: ChangeState, { endedHolds = [] }: RunState): boolean {
  const hold = describeHold(undo);
  return isInPlace && hold !== undefined && !isIsolation(undo) && !endedHolds.includes(hold);
}

function messageOf({ by, reason }: Request, begun: PlanSummary | undefined, changes: ChangeState[]): string {
  const who = `${by} resolved the run${reason ? ` (${reason})` : ''}.`;
  if (!begun?.undoSteps.length) return who;
  const isIsolating = changes.some(({ undo, isInPlace }) => isInPlace && isIsolation(undo));
  const except = isIsolating ? ' Isolated pods stay isolated until you delete them.' : '';
  return `${who} Its holds are released, and its other changes are kept.${except}`;
}

/** Proposes no plan, which stops one that is waiting or running. */
export function followResolution(
  request: Request,
  begun: PlanSummary | undefined,
  input: RunInput,
): { state: RunState; run?: Op[]; requeueAt?: Date } {
  const { state = {}, observed, plan, now } = input;
  const { changes } = observed;
  if (state.resolved) return { state: { ...state, endedHolds: endedHoldsOf(input) }, requeueAt: nextReadOf(input) };
  // The targets are read only after the plan has ended.
  if (begun && (plan || !changes)) return { state, requeueAt: now };

  const run = (changes ?? [])
    .filter((change) => isToRelease(change, state))
    .map((change) =>
      releaseHold({
        description: `${change.undo.description}, since ${request.by} resolved the run.`,
        target: keyOf(change.undo.target),
        args: change,
      }),
    );
  if (run.length > 0) return { state, run };
  const at = timestamp(now);
  const resolved = { message: messageOf(request, begun, changes ?? []), at };
  return {
    state: { ...state, resolved, finishedAt: state.finishedAt ?? at, endedHolds: endedHoldsOf(input) },
    requeueAt: nextReadOf(input),
  };
}
