import { describeStep, type Plan } from '../../../shared/engine/plans/plan.js';
import type { PlanMemory, Run } from '../../../shared/engine/plans/run.js';
import type { Decision, Step } from '../../../shared/engine/reconciler.js';
import { FIELD_MANAGER } from '../../../shared/names.js';
import { soonestAfter, timestamp } from '../../../shared/time/clock.js';
import {
  endedHoldsOf,
  holdsAmong,
  holdsOf,
  nextReadOf,
  type ReleaseStep,
  releaseStepsFor,
  revertOf,
} from './aftermath.js';
import { isContainment, recoveredAtOf, type RunbookRun, type RunStatus, START_WITHIN } from './kind.js';
import { onRecovery } from './recovery.js';
import { reportOf } from './report.js';
import type { RunInput, RunMemo } from './state.js';

/** A bucket that does not answer must not keep a containment waiting. */
const EVIDENCE_TRIES = 3;

export type EvidenceStep = Step & { action: 'recordEvidence' };
type RunDecision = Decision<Partial<RunStatus>, EvidenceStep | ReleaseStep, RunMemo>;
type Progress = Omit<RunDecision, 'findings' | 'status'> & { memo: RunMemo; note?: string };

/** Its plan, once that has begun. */
export const begunOf = (plans: PlanMemory | undefined): Run | undefined =>
  plans?.run?.phase === 'Proposed' ? undefined : (plans?.run ?? plans?.last?.run);

export function decideRun(input: RunInput): RunDecision {
  const { memo = {}, plans, observed } = input;
  const begun = begunOf(plans);
  const { changes = [] } = observed;
  // With no plan, whatever is under way ends.
  if (input.deleting)
    return { ...reportOf(input, memo, begun), steps: releaseStepsFor(changes), holds: holdsAmong(changes, memo) };

  const { note, ...progress }: Progress = begun ? goOn(begun, input) : memo.ending ? { memo } : prepare(input);
  const hold = observed.runbook?.spec.suspend
    ? { reason: 'Suspended', message: 'Its Runbook is suspended.' }
    : undefined;
  return { ...progress, hold, holds: holdsOf(begun, input), ...reportOf(input, progress.memo, begun, note) };
}

const isOwnSpec = ({ manager, fieldsV1 = {} }: { manager: string; fieldsV1?: object }): boolean =>
  manager === FIELD_MANAGER && 'f:spec' in fieldsV1;

/** Why it should not begin after all, if so. */
function cancellation({ resource, observed, memo, plans, requests, now }: RunInput): string | undefined {
  const { spec } = resource;
  // One that a restore has brought back has no memo, and must not run again.
  if (!memo && !resource.metadata.managedFields?.some(isOwnSpec))
    return 'Outrigger did not create it, so it is the record of an earlier run.';
  if (!memo && now.getTime() - Date.parse(spec.createdAt) > START_WITHIN)
    return 'It was first seen more than an hour after it was made.';
  if (!observed.runbook) return 'Its Runbook was deleted.';
  if (recoveredAtOf(resource)) return `${spec.cause.trigger} was over before the first step.`;
  if (requests?.undo) return `${requests.undo.by} asked to undo it before the first step.`;
  return plans?.run?.state.reason === 'Rejected' ? plans.run.state.message : undefined;
}

function prepare(input: RunInput): Progress {
  const { resource, observed, now } = input;
  const { spec } = resource;
  const { procedure, evidence } = observed;
  const memo = { ...input.memo };
  const end = (phase: NonNullable<RunMemo['ending']>['phase'], message: string) => ({
    memo: { ...memo, ending: { phase, message, at: timestamp(now) } },
  });
  const cancelled = cancellation(input);
  if (cancelled) return end('Cancelled', cancelled);
  if (!procedure) return { memo };

  if (evidence?.stored)
    memo.evidence = { lines: [...evidence.stored.summary, evidence.url], at: evidence.stored.recordedAt };
  if (evidence && !memo.evidence) {
    const evidenceTries = (memo.evidenceTries ?? 0) + 1;
    const step = {
      action: 'recordEvidence' as const,
      reason: 'EvidenceRecorded',
      message: 'Recorded how things stand.',
      target: evidence.url,
    };
    if (evidenceTries <= EVIDENCE_TRIES) return { steps: [step], memo: { ...memo, evidenceTries } };
    memo.evidence = { lines: [...(evidence.gathered?.summary ?? []), 'The rest could not be stored.'] };
  }

  const {
    steps,
    idle,
    warnings,
    problems: [problem],
  } = procedure;
  Object.assign(memo, { steps: steps.map(describeStep), idleSteps: idle, warnings });
  if (problem) return end('Failed', `No step was taken. ${problem.message}`);
  if (spec.guardrails?.dryRun || observed.isDryCluster)
    return end('DryRun', 'It is a dry run, and nothing was changed.');
  if (steps.length === 0) return end('Succeeded', `There was nothing to do. ${idle.join(' ')}`);
  return { memo, plan: planOf(resource, steps) };
}

const planOf = ({ spec: { cause, onFailure, parameters = {} } }: RunbookRun, steps: Plan['steps']): Plan => ({
  intent: 'run',
  reason: cause.type,
  // With the parameters, since an approver must see what a Job is given.
  message: [
    cause.message,
    ...Object.entries(parameters).map(([name, value]) => `${name} is ${JSON.stringify(value)}.`),
  ].join(' '),
  urgency: isContainment(cause) ? 'containment' : 'normal',
  troubleSince: isContainment(cause) ? Date.parse(cause.since) : undefined,
  onFailure: onFailure === 'Undo' ? 'undo' : 'hold',
  once: true,
  steps,
});

function goOn(begun: Run, input: RunInput): Progress {
  const { memo = {}, plans, requests, now } = input;
  const finishedAt = memo.finishedAt ?? (plans?.run ? undefined : timestamp(new Date(begun.log?.at(-1)?.at ?? now)));
  const wakeAt = plans?.run ? undefined : nextReadOf(input);
  const aftermath = { finishedAt, revert: revertOf(input), endedHolds: endedHoldsOf(input) };
  const progress = { plan: plans?.run?.plan, wakeAt, memo: { ...memo, ...aftermath } };
  if (!requests?.undo) {
    const recovery = onRecovery(begun, input);
    const isDue = recovery.wakeAt !== undefined && recovery.wakeAt <= now;
    return { ...progress, ...recovery, wakeAt: isDue ? now : soonestAfter(now, [wakeAt, recovery.wakeAt]) };
  }
  const { id, by, reason } = requests.undo;
  return { ...progress, undo: { id, message: `${by} asked for the undo${reason ? ` (${reason})` : ''}.` } };
}
