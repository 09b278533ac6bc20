import type { Decision } from '../../../shared/engine/reconciler.js';
import { clamp } from '../../../shared/statistics.js';
import { MINUTE, SECOND } from '../../../shared/time/duration.js';
import type { CanaryStatus } from '../kind.js';
import type { CanaryStep } from '../steps.js';
import type { Aim, Move } from '../target.js';
import { termsOf } from '../terms.js';
import { noteArrival } from './course.js';
import { annotationsFor } from './failures.js';
import { announcement } from './notice.js';
import { aimOf, wishesFor } from './plan.js';
import type { CanarySituation, Memo } from './state.js';
import { findingOf, statusOf } from './status.js';
import { barOf, succeed } from './succession.js';

/** No event tells of a pod's readiness, or that a refusal has been mended in AWS. */
const LOOK_AGAIN = { soonest: 2 * SECOND, whilePodsServe: 15 * SECOND, latest: 2 * MINUTE };
const NOTICE_TRIED_FOR = 10 * MINUTE;

export function decide(situation: CanarySituation): Decision<CanaryStatus, CanaryStep, Memo> {
  const { resource, seen, deleting, now } = situation;
  const at = now.getTime();
  const before = succeed(situation);
  const { release } = before;
  const aim: Aim = release && !release.ending ? aimOf(release) : { to: 'stable', isLeaving: deleting };
  const move = seen.target.moveTo(aim, at - (before.stirredAt ?? 0) >= termsOf(resource.spec).settle);

  const memo: Memo = {
    ...before,
    release: release && noteArrival(release, move, situation),
    stirredAt: move?.stirs ? at : before.stirredAt,
    waitsFor: move?.waitsFor,
    waitingSince: move?.waitsFor ? (before.waitingSince ?? at) : undefined,
    tellAt: at - (release?.ending?.at ?? at) < NOTICE_TRIED_FOR ? before.tellAt : undefined,
  };
  const isTelling = release?.ending && (memo.tellAt ?? Infinity) <= at;
  const notices = isTelling && release.ending ? [announcement(release, release.ending, situation)] : [];
  const wakeAt = Math.min(...wakeTimes(memo, move, situation));
  return {
    findings: [findingOf(memo, move, situation)],
    status: statusOf(memo, situation),
    memo,
    steps: move?.steps ?? notices,
    ...wishesFor(memo.release, seen.target),
    holds: seen.target.holds,
    annotations: annotationsFor(memo),
    lingers: move !== undefined,
    wakeAt: wakeAt < Infinity ? new Date(wakeAt) : undefined,
  };
}

function* wakeTimes(memo: Memo, move: Move | undefined, situation: CanarySituation): Generator<number> {
  const { release, tellAt, stirredAt = 0, waitingSince } = memo;
  const { target } = situation.seen;
  const at = situation.now.getTime();
  if (tellAt !== undefined) yield tellAt;
  if (target.refusal) yield at + LOOK_AGAIN.latest;
  // What follows an ending needs a decision of its own.
  const isFree = release?.isOver && tellAt === undefined && !target.refusal && !situation.deleting;
  if (isFree && target.candidate && !barOf(memo, situation)) yield at;

  if (waitingSince !== undefined) {
    const settledAt = stirredAt + termsOf(situation.resource.spec).settle;
    const isSettling = !move?.stirs && settledAt > at;
    yield isSettling ? settledAt : at + clamp((at - waitingSince) / 4, LOOK_AGAIN.soonest, LOOK_AGAIN.latest);
  }
  if (release?.trial && !release.ending) {
    yield release.trial.dueAt;
    if (target.pods) yield at + LOOK_AGAIN.whilePodsServe;
  }
}
