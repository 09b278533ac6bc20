import { sameJson } from '../../../shared/collections.js';
import type { Fetcher } from '../../../shared/gitops/fetch.js';
import { HOLD_SYNC, holdSync, titleOfStep } from '../../../shared/gitops/steps.js';
import {
  actionNamed,
  type ActionStep,
  lastingAmong,
  type ObserveContext,
  type PlanAction,
  type PlanStep,
  type PlanSummary,
  type Reader,
  type Readers,
  type Reading,
  titleOf,
} from '../../../shared/sdk/core.js';
import { DAY, HOUR } from '../../../shared/time/duration.js';
import { counted } from '../../../shared/words.js';
import { REGISTRY } from '../steps/registry.js';
import { isContainment, isFiring, type RunbookRun } from './kind.js';
import { describeRevert } from './reverts.js';

// Observes whether a run's changes are still in place. Each undo step has the value before the change as its arguments,
// and expects the value after.

/** How long a revert fails the run. Later, a revert matters only while the alarm or alert still fires. */
const WATCHED_FOR = { rollback: DAY, other: HOUR };
const ROLLBACKS = ['restoreTemplate', 'restoreConfigMap'];

export interface ChangeState {
  undo: ActionStep;
  /** Undefined if the target is gone. */
  reading?: Reading;
  isInPlace: boolean;
  /** Describes who reverted the change, if anyone has. */
  revert?: string;
  /** For the hold of a sync, while the run is being resolved. */
  fetcher?: Fetcher;
}

export const isSyncHold = (step: PlanStep): step is ActionStep => 'action' in step && step.action === HOLD_SYNC;

/** Derives the releases from the plan, because the undo steps lack a hold whose API response was lost. */
export const syncReleasesOf = ({ proposal }: PlanSummary): ActionStep[] =>
  proposal.steps
    .filter(isSyncHold)
    .flatMap((step) => actionNamed([holdSync], HOLD_SYNC)?.undo?.(step, undefined) ?? [])
    .filter(isSyncHold)
    .map((step) => ({ ...step, expect: { held: true } }))
    .reverse();

export const isIsolation = ({ action }: ActionStep): boolean => action === 'relabelPod';

/** The undo steps that would revert a lasting change or resume a sync. */
export const openUndoStepsOf = ({ undoSteps }: PlanSummary): ActionStep[] => [
  ...undoSteps.filter(isSyncHold),
  ...lastingAmong(undoSteps, REGISTRY),
];

/** Describes what the change keeps paused or isolated. Returns undefined for other changes, such as a rollback. */
export function describeHold(step: ActionStep): string | undefined {
  const { action, target, args, expect } = step;
  const { suspend, unschedulable, replicas, maxReplicas, reservedConcurrency } = (expect ?? {}) as Record<
    string,
    unknown
  >;
  if (action === HOLD_SYNC) return `The sync of ${titleOfStep(step)} is off.`;
  if (action === 'relabelPod') return `${titleOf(target)} is isolated.`;
  if (typeof reservedConcurrency === 'number')
    return `The Lambda function ${target.name} is throttled to ${reservedConcurrency}.`;
  if (action !== 'setFields') return undefined;
  if (suspend) return `${titleOf(target)} is suspended.`;
  if (unschedulable) return `${titleOf(target)} is cordoned.`;
  if (typeof maxReplicas === 'number' && maxReplicas < (args as { maxReplicas: number }).maxReplicas)
    return `${titleOf(target)} is capped at ${counted(maxReplicas, 'replica')}.`;
  return replicas === 0 ? `${titleOf(target)} is scaled to 0.` : undefined;
}

export function isWatched(
  { action, target }: ActionStep,
  run: RunbookRun,
  finishedAt: string | undefined,
  now: Date,
): boolean {
  if (action === HOLD_SYNC) return false;
  const age = now.getTime() - Date.parse(finishedAt ?? now.toISOString());
  if (ROLLBACKS.includes(action) && age < WATCHED_FOR.rollback) return true;
  if (isContainment(run.spec.cause)) return isFiring(run);
  // A node that was drained for maintenance is meant to be uncordoned.
  return target.kind !== 'Node' && age < WATCHED_FOR.other;
}

/** Reads through `get`, so that the sweep wakes the run when a target changes. */
export const tracking = (read: Readers): Reader => ({
  cluster: read.cluster,
  getUntracked: (type, name) => read.get(type, name),
  list: (type, options) => read.list(type, options),
  listMetadata: (type) => read.listMetadata(type),
  fetch: (request) => read.fetch(request),
  readingAs: (user) => read.readingAs(user),
  inCluster: (alias) => read.inCluster(alias),
});

export async function observeChange(
  undo: ActionStep,
  run: RunbookRun,
  { read, clients }: ObserveContext,
): Promise<ChangeState> {
  const action = actionNamed<PlanAction>(REGISTRY.actions, undo.action);
  const isInPlace = (reading?: Reading) => reading !== undefined && sameJson(reading.value, undo.expect);
  const first = await action?.read(undo, { read: tracking(read), clients });
  // Reverts and ended holds are recorded permanently, so confirm them with an untracked read.
  const reading = isInPlace(first) ? first : await action?.read(undo, { read, clients });
  const change = { undo, reading, isInPlace: isInPlace(reading) };
  if (!reading) return change;
  return {
    ...change,
    revert: await describeRevert({ ...change, reading, run, isAsBefore: action?.isDone(undo, reading) }, read),
  };
}
