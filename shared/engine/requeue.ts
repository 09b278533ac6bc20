import { isConflict, isUnreachable, retryAfterOf } from '../kube/errors.js';
import { backoff, type BackoffPolicy } from '../time/backoff.js';
import { after, earliest } from '../time/clock.js';
import { DAY, MINUTE, SECOND } from '../time/duration.js';

const AFTER_FAILURE: BackoffPolicy = { first: 2 * SECOND, longest: 15 * MINUTE };
/**
 * After two attempts the delay is too long for the queue. The sweep then enqueues the object once the cluster answers.
 */
const WHILE_UNREACHABLE: BackoffPolicy = { first: 40 * SECOND, longest: 3 * MINUTE };
/** An unchanged object is still reconciled this often, so that a new release's decisions reach it. */
const AT_REST: BackoffPolicy = { first: DAY, longest: DAY };
const QUICK_CONFLICT_RETRIES = 3;

export interface Outcome {
  error?: unknown;
  /** Reconciles that failed in a row, this one included. */
  failures: number;
  wakeTimes?: Date[];
}

/** When to reconcile the object next. Requeues and retries share this one time. */
export function nextReconcileAt(
  { error, failures, wakeTimes = [] }: Outcome,
  now: Date,
  random: () => number = Math.random,
): Date {
  if (isConflict(error) && failures <= QUICK_CONFLICT_RETRIES) return now;

  const policy = failures === 0 ? AT_REST : isUnreachable(error) ? WHILE_UNREACHABLE : AFTER_FAILURE;
  const retryAt = after(now, backoff(Math.max(failures, 1), policy, random));
  // After a failure, a wake-up that is already due must not cut the backoff short.
  const wanted = earliest(retryAt, ...wakeTimes.filter((time) => failures === 0 || time > now));
  // Wait at least a second, so that a requeue time in the past cannot cause a busy loop.
  return new Date(Math.max(wanted.getTime(), now.getTime() + Math.max(SECOND, retryAfterOf(error))));
}
