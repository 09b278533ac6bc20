import { isConflict, isForbidden, isNotFound, isUnreachable, KubeError } from '../kube/errors.js';
import { lastWriteOf } from '../kube/managers.js';
import type { ClusterEntry } from '../lambda/deployment.js';
import type { Telemetry } from '../lambda/telemetry.js';
import type { Writers } from './clients.js';
import { LeaseLostError } from './journal.js';
import type { Resource } from './kind.js';
import type { Action, Step } from './reconciler.js';
import type { Surroundings } from './surroundings.js';

// How the engine feeds the indicators.

/** Someone was quicker, which is no failure. */
export const isRace = (error: unknown): boolean => isConflict(error) || error instanceof LeaseLostError;

/** RBAC's refusal of one of the functions' own roles. Other refusals are admission's or a quota's. */
const LACKS_RIGHT = /User "arn:[^"]*" cannot /;

/** What a spec asks for was refused as such, or by a broken webhook. No working operator would have done better. */
const isAuthorsFault = (error: unknown): boolean =>
  error instanceof KubeError
    ? [400, 422].includes(error.status) ||
      error.message.includes('failed calling webhook') ||
      (isForbidden(error) && !LACKS_RIGHT.test(error.message))
    : error instanceof Error && error.name.startsWith('InvalidParameter');

export const spendsBudget = (error: unknown, { mayBeOffline }: ClusterEntry): boolean =>
  error !== undefined &&
  !isRace(error) &&
  !isNotFound(error) && // it was deleted meanwhile
  !isAuthorsFault(error) &&
  !(mayBeOffline && isUnreachable(error));

export function countReconcile(telemetry: Telemetry, isFault: boolean): void {
  telemetry.count('Reconciles');
  telemetry.count('ReconcileFaults', Number(isFault));
}

/** A resource that keeps failing counts once, or its retries alone would page. */
export function noteReconcile(error: unknown, { journal, telemetry, cluster }: Surroundings): void {
  const isFault = spendsBudget(error, cluster);
  if (!(isFault && journal.state.isAtFault)) countReconcile(telemetry, isFault);
  journal.state.isAtFault = isFault || undefined;
}

/** Measures each generation once, unless its time is not the operator's to answer for. */
export function noteConverged(object: Resource, isCounted: boolean, surroundings: Surroundings): void {
  const { journal, telemetry, cluster, clock } = surroundings;
  const { generation, deletionTimestamp } = object.metadata;
  const { converged: last } = journal.state;
  if (last && last.generation === generation) return;
  const changedAt = Date.parse(lastWriteOf(object, (fields) => 'f:spec' in fields));
  journal.state.converged = { generation, changedAt };
  // The API server records no time for a change that only removes a field.
  const isDated = changedAt > (last?.changedAt ?? 0);
  if (isCounted && isDated && !deletionTimestamp && !cluster.mayBeOffline)
    telemetry.measure('TimeToConverge', Math.max(0, clock().getTime() - changedAt));
}

export function noteAction({ telemetry, cluster, clock, wokenAt }: Surroundings): void {
  if (wokenAt && !cluster.mayBeOffline)
    telemetry.measure('ActionLatency', Math.max(0, clock().getTime() - wokenAt.getTime()));
}

export function countRotation(write: Writers, outcome: 'done' | 'failed'): void {
  write.count('Rotations');
  write.count('RotationFailures', Number(outcome === 'failed'));
}

/** An action whose failure is a rotation's. The one that completes the rotation counts that itself. */
export const partOfRotation =
  <S extends Step, R, Seen, Memo>(action: Action<S, R, Seen, Memo>): Action<S, R, Seen, Memo> =>
  (step, situation, write, work) =>
    action(step, situation, write, work).catch((error: unknown) => {
      if (!isRace(error)) countRotation(write, 'failed');
      throw error;
    });
