import { type Finding, met, pending, stalled } from '../../../shared/engine/findings.js';
import { targetsOf } from '../../../shared/engine/plans/plan.js';
import type { Run } from '../../../shared/engine/plans/run.js';
import { timestamp } from '../../../shared/time/clock.js';
import { SECOND } from '../../../shared/time/duration.js';
import { hasEnded, recoveredAtOf, type RunStatus } from './kind.js';
import type { RunInput, RunMemo } from './state.js';

const FINISHED = 'Finished';

function standing(
  { plans }: RunInput,
  { ending, revert }: RunMemo,
  begun: Run | undefined,
): Pick<RunStatus, 'phase' | 'failure'> & { message: string } {
  if (!begun)
    return ending
      ? { ...ending, failure: ending.phase === 'Failed' ? ending.message : undefined }
      : { phase: 'Waiting', message: 'It has not begun.' };
  const { failure } = begun;
  if (plans?.run)
    return begun.phase === 'Undoing'
      ? { phase: 'Undoing', failure, message: 'It is being undone.' }
      : { phase: 'Running', message: 'It is under way.' };
  const { outcome, message = '' } = plans?.last ?? {};
  if (outcome === 'Succeeded' && revert) return { phase: 'Failed', failure: revert.message, message: revert.message };
  if (outcome === 'Succeeded') return { phase: outcome, message };
  return outcome === 'Undone'
    ? { phase: outcome, failure, message: `It is undone. ${message}` }
    : { phase: 'Failed', failure: message, message };
}

function timelineOf({ resource, plans }: RunInput, { evidence, ending, revert }: RunMemo, begun: Run | undefined) {
  const { spec } = resource;
  const entries: [time: string | number | undefined, message: string][] = [
    [spec.cause.since, spec.cause.message],
    [spec.createdAt, 'The run was made.'],
    [evidence?.at, 'Evidence was recorded.'],
    ...((begun ?? plans?.run)?.log ?? []).map(({ at, message }): [number, string] => [at, message]),
    [recoveredAtOf(resource), `${spec.cause.trigger} was over.`],
    [revert?.at, revert?.message ?? ''],
    [ending?.at, `${ending?.phase}. ${ending?.message}`],
  ];
  return entries
    .map(([time, message]) => ({ time: new Date(time ?? NaN), message }))
    .filter(({ time }) => !Number.isNaN(time.getTime()))
    .map(({ time, message }) => ({ time: timestamp(time), message }))
    .sort((a, b) => a.time.localeCompare(b.time));
}

function failedAtOf({ plans }: RunInput, { ending, revert }: RunMemo, begun: Run | undefined): string | undefined {
  if (plans?.last?.outcome === 'Succeeded') return revert?.at;
  const last = begun?.log?.at(-1);
  return last ? timestamp(new Date(last.at)) : ending?.at;
}

export function reportOf(
  input: RunInput,
  memo: RunMemo,
  begun: Run | undefined,
  note?: string,
): { findings: Finding[]; status: RunStatus } {
  const { phase, failure, message } = standing(input, memo, begun);
  const isSettled = phase === 'Undone' ? begun?.wish !== undefined : phase === 'Succeeded' || phase === 'DryRun';
  const why = {
    reason: memo.revert && phase === 'Failed' ? 'Reverted' : phase,
    message: note ? `${message} ${note}` : message,
  };
  const finding = (hasEnded(phase) ? (isSettled ? met : stalled) : pending)(FINISHED, why);

  const { containedIn } = begun ?? {};
  const status = {
    phase,
    failure,
    finishedAt: memo.ending?.at ?? memo.finishedAt,
    failedAt: phase === 'Failed' ? failedAtOf(input, memo, begun) : undefined,
    timeToContainment: containedIn === undefined ? undefined : `${Math.round(containedIn / SECOND)}s`,
    isInForce: begun && phase !== 'Undone' && begun.undo.length > 0,
    steps: memo.steps,
    idleSteps: memo.idleSteps,
    targets: begun && targetsOf(begun.plan),
    warnings: memo.warnings,
    evidence: memo.evidence?.lines,
    timeline: timelineOf(input, memo, begun),
  };
  return { findings: [finding], status };
}
