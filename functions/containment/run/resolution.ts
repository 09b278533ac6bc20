import { isFetching } from '../../../shared/gitops/fetch.js';
import { holdOn } from '../../../shared/gitops/hold.js';
import { HOLD_SYNC, type HoldArgs, type HoldReading, titleOfStep } from '../../../shared/gitops/steps.js';
import { toolOf } from '../../../shared/gitops/tools.js';
import { keyOf } from '../../../shared/kube/objects.js';
import { type Op, type PlanSummary, type Request, targetOf } from '../../../shared/sdk/core.js';
import { after, timestamp } from '../../../shared/time/clock.js';
import { MINUTE, SECOND } from '../../../shared/time/duration.js';
import { listed } from '../../../shared/words.js';
import { fetchSource, releaseHold } from './actions.js';
import { endedHoldsOf, nextReadOf } from './after-plan.js';
import { type ChangeState, describeHold, isIsolation, isSyncHold } from './changes.js';
import { isFiring, type RunbookRun } from './kind.js';
import { dependsOn } from './recovery.js';
import type { RunInput, RunState } from './state.js';

// `outrigger resolve` says that the cause is fixed. The run stops, releases its holds and keeps its other changes.

/** How long a release waits for a fetch or for a parent's sync, in case the GitOps tool is down. */
const WAIT_FOR_GITOPS = MINUTE;
const POLL_EVERY = 3 * SECOND;
const POLL_OTHER_RUNS_EVERY = MINUTE;

const syncIn = ({ undo, reading }: ChangeState) =>
  isSyncHold(undo) ? (reading as HoldReading | undefined) : undefined;

function otherHoldersOf(change: ChangeState): string[] {
  const owned = syncIn(change);
  const { holders = [] } = (owned && holdOn(owned)) ?? {};
  return holders.filter((holder) => holder !== (change.undo.args as HoldArgs).holder);
}

const describeOtherHolds = (change: ChangeState): string =>
  `The sync of ${titleOfStep(change.undo)} stays off for ${listed(otherHoldersOf(change))}.`;

const parentOf = (change: ChangeState, all: ChangeState[]): ChangeState | undefined =>
  all.find((each) => each !== change && each.undo.target.uid === (change.undo.args as Partial<HoldArgs>).parent);

/** The parent that other runs still hold, if releasing this sync now would apply its spec from before the fix. */
function blockingParentOf(change: ChangeState, all: ChangeState[]): ChangeState | undefined {
  const parent = parentOf(change, all);
  const wouldEnable = change.isInPlace && otherHoldersOf(change).length === 0;
  return parent && wouldEnable && otherHoldersOf(parent).length > 0 ? parent : undefined;
}

/** An isolated pod may be compromised, and no commit fixes that. It stays isolated until someone deletes it. */
function isToRelease(change: ChangeState, { endedHolds = [] }: RunState): boolean {
  const { undo, isInPlace } = change;
  const hold = describeHold(undo);
  // A parent may have enabled a sync already, and then the record of the hold is left to remove.
  return (
    syncIn(change)?.isListed ?? (isInPlace && hold !== undefined && !isIsolation(undo) && !endedHolds.includes(hold))
  );
}

/** A later containment that found the hold in place has none of its own, so it relies on this one while it fires. */
function runThatNeeds({ undo }: ChangeState, { resource, observed }: RunInput): RunbookRun | undefined {
  if (undo.action === HOLD_SYNC) return undefined; // A sync counts its holders itself.
  return observed.others?.find(
    (other) =>
      other.metadata.uid !== resource.metadata.uid &&
      isFiring(other) &&
      !['Resolving', 'Resolved'].includes(other.status?.phase ?? '') &&
      dependsOn(other, resource, [keyOf(undo.target)]),
  );
}

function fetchesOf(changes: ChangeState[], { release }: RunState): Op[] {
  const ops = changes.flatMap(({ fetcher, ...change }) =>
    fetcher
      ? fetchSource({
          description: `Fetch the source of ${titleOfStep(change.undo)}, so that it applies the fix.`,
          target: keyOf(targetOf(fetcher.source?.object ?? fetcher.sync)),
          args: { ...change, fetcher },
        })
      : [],
  );
  return ops.filter(({ target }) => !release?.fetched.includes(target)).slice(0, 1);
}

/**
 * The fix may be in a sync's own spec, such as its Helm values, which its parent applies. So a parent is released first,
 * and its child waits until the parent has synced.
 */
function releasableAmong(open: ChangeState[], all: ChangeState[], mayWait: boolean): ChangeState[] {
  if (mayWait && open.some(({ fetcher }) => fetcher && isFetching(fetcher))) return [];
  const isWaiting = (change: ChangeState) => {
    const parent = parentOf(change, all);
    const { sync } = (parent && syncIn(parent)) ?? {};
    if (!parent || !sync) return false;
    if (blockingParentOf(change, all)) return true;
    return open.includes(parent) || (mayWait && toolOf(sync).isOn(sync) && !toolOf(sync).hasCaughtUp(sync));
  };
  return open.filter((change) => !isWaiting(change));
}

function messageOf({ by, reason }: Request, begun: PlanSummary | undefined, changes: ChangeState[]): string {
  const who = `${by} resolved the run${reason ? ` (${reason})` : ''}.`;
  if (!begun?.undoSteps.length) return who;
  const isIsolating = changes.some(({ undo, isInPlace }) => isInPlace && isIsolation(undo));
  const except = isIsolating ? ' Isolated pods stay isolated until you delete them.' : '';
  const stillOff = changes.filter((change) => otherHoldersOf(change).length > 0).map(describeOtherHolds);
  return [`${who} Its holds are released, and its other changes are kept.${except}`, ...stillOff].join(' ');
}

/** Proposes no plan, which stops one that is waiting or running. */
export function followResolution(
  request: Request,
  begun: PlanSummary | undefined,
  input: RunInput,
): { state: RunState; run?: Op[]; requeueAt?: Date; note?: string } {
  const { state = {}, observed, plan, now } = input;
  const { changes } = observed;
  if (state.resolved) return { state: { ...state, endedHolds: endedHoldsOf(input) }, requeueAt: nextReadOf(input) };
  // The targets are read only after the plan has ended.
  if (begun && (plan || !changes)) return { state, requeueAt: now };

  const open = (changes ?? []).filter((change) => isToRelease(change, state));
  const fetches = fetchesOf(open, state);
  if (fetches.length > 0) return { state, run: fetches };
  const mayWait = now.getTime() < (state.release?.at ?? 0) + WAIT_FOR_GITOPS;
  // One at a time, because two Applications may share the ApplicationSet that records their holds.
  const run = releasableAmong(open, changes ?? [], mayWait)
    .filter((change) => !runThatNeeds(change, input))
    .slice(0, 1)
    .map((change) =>
      releaseHold({
        description: `${change.undo.description}, since ${request.by} resolved the run.`,
        target: keyOf(change.undo.target),
        to: change.undo.description,
        args: change,
      }),
    );
  const [blocking] = open.flatMap((change) => blockingParentOf(change, changes ?? []) ?? []);
  if (run.length === 0 && blocking && !open.includes(blocking)) {
    // The parent's time to sync counts from the reconcile that finds it released.
    const requeueAt = after(now, POLL_OTHER_RUNS_EVERY);
    const release = { fetched: [], ...state.release, at: requeueAt.getTime() };
    const note = `${describeOtherHolds(blocking)} The fix may be in its child's spec, so the child waits. Resolve that run too, or enable the child's sync by hand.`;
    return { state: { ...state, release }, requeueAt, note };
  }
  const needing = open.map((change) => runThatNeeds(change, input));
  if (needing[0] && needing.every(Boolean)) {
    const note = `The release waits while the run ${needing[0].metadata.name} needs the same. To end that, resolve that run too.`;
    return { state, requeueAt: after(now, POLL_OTHER_RUNS_EVERY), note };
  }
  if (open.length > 0) return { state, run, requeueAt: run.length > 0 ? undefined : after(now, POLL_EVERY) };

  const at = timestamp(now);
  const resolved = { message: messageOf(request, begun, changes ?? []), at };
  return {
    state: { ...state, resolved, finishedAt: state.finishedAt ?? at, endedHolds: endedHoldsOf(input) },
    requeueAt: nextReadOf(input),
  };
}
