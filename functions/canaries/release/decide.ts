import type { Decision } from '../../../shared/engine/reconciler.js';
import { clamp } from '../../../shared/statistics.js';
import { MINUTE, SECOND } from '../../../shared/time/duration.js';
import type { CanaryStatus } from '../kind.js';
import type { CanaryStep } from '../steps.js';
import type { Aim, Move } from '../target.js';
import { termsOf } from '../terms.js';
import { noteArrival } from './course.js';
import { annotationsFor } from './failures.js';
import { announcement } from './notification.js';
import { aimOf, planRequestsFor } from './plan.js';
import type { CanaryInput, Memo } from './state.js';
import { findingOf, statusOf } from './status.js';
import { barOf, succeed } from './succession.js';

/** No event tells of a pod's readiness, or that a refusal has been fixed in AWS. */
const REQUEUE_AFTER = { soonest: 2 * SECOND, whilePodsServe: 15 * SECOND, latest: 2 * MINUTE };
const NOTIFICATION_TRIED_FOR = 10 * MINUTE;

export function decide(input: CanaryInput): Decision<CanaryStatus, CanaryStep, Memo> {
  const { resource, observed, deleting, now } = input;
  const at = now.getTime();
  const before = succeed(input);
  const { release } = before;
  const aim: Aim = release && !release.ending ? aimOf(release) : { to: 'stable', isLeaving: deleting };
  const move = observed.target.moveTo(aim, at - (before.stirredAt ?? 0) >= termsOf(resource.spec).settle);

  const memo: Memo = {
    ...before,
    release: release && noteArrival(release, move, input),
    stirredAt: move?.stirs ? at : before.stirredAt,
    waitsFor: move?.waitsFor,
    waitingSince: move?.waitsFor ? (before.waitingSince ?? at) : undefined,
    tellAt: at - (release?.ending?.at ?? at) < NOTIFICATION_TRIED_FOR ? before.tellAt : undefined,
  };
  const isTelling = release?.ending && (memo.tellAt ?? Infinity) <= at;
  const notifications = isTelling && release.ending ? [announcement(release, release.ending, input)] : [];
  const wakeAt = Math.min(...wakeTimes(memo, move, input));
  return {
    findings: [findingOf(memo, move, input)],
    status: statusOf(memo, input),
    memo,
    steps: move?.steps ?? notifications,
    ...planRequestsFor(memo.release, observed.target),
    holds: observed.target.holds,
    annotations: annotationsFor(memo),
    isFinalizerPending: move !== undefined,
    wakeAt: wakeAt < Infinity ? new Date(wakeAt) : undefined,
  };
}

function* wakeTimes(memo: Memo, move: Move | undefined, input: CanaryInput): Generator<number> {
  const { release, tellAt, stirredAt = 0, waitingSince } = memo;
  const { target } = input.observed;
  const at = input.now.getTime();
  if (tellAt !== undefined) yield tellAt;
  if (target.refusal) yield at + REQUEUE_AFTER.latest;
  // What follows an ending needs a decision of its own.
  const isFree = release?.isOver && tellAt === undefined && !target.refusal && !input.deleting;
  if (isFree && target.candidate && !barOf(memo, input)) yield at;

  if (waitingSince !== undefined) {
    const settledAt = stirredAt + termsOf(input.resource.spec).settle;
    const isSettling = !move?.stirs && settledAt > at;
    yield isSettling ? settledAt : at + clamp((at - waitingSince) / 4, REQUEUE_AFTER.soonest, REQUEUE_AFTER.latest);
  }
  if (release?.trial && !release.ending) {
    yield release.trial.dueAt;
    if (target.pods) yield at + REQUEUE_AFTER.whilePodsServe;
  }
}
