import { unique } from '../../../shared/collections.js';
import { type ConditionUpdate, type Decision, met, pending, stalled } from '../../../shared/sdk/core.js';
import { after, earliest } from '../../../shared/time/clock.js';
import { HOUR, MINUTE } from '../../../shared/time/duration.js';
import type { RunbookRun } from '../run/kind.js';
import type { Procedure } from '../steps/resolve.js';
import { referencesOf } from '../steps/targets.js';
import { type AdmissionInput, breakerOf, countsEachTarget, type Delay } from './admission.js';
import { reportIncidents } from './incidents.js';
import type { Runbook } from './kind.js';
import { outlineOf } from './outline.js';
import { checkParameters } from './parameters.js';
import { decideRevisions, type Revisions } from './revisions.js';
import { decideRuns, type RunsDecision } from './runs.js';
import type { RunbookInput, RunbookObservation, RunbookState } from './state.js';
import { causeOfRequest, TRIGGERS_VALID, type TriggerState, triggerStates } from './triggers.js';

const STEPS_VALID = 'StepsValid';
/** New tags, HPAs, policies and the workloads of a scope send no events, so they are polled. */
const REQUEUE_AFTER = { unready: 2 * MINUTE, scoped: 3 * MINUTE, warned: 15 * MINUTE, ready: HOUR };

function requeueIntervalOf(conditions: ConditionUpdate[], warnings: string[], observed: RunbookObservation): number {
  if (conditions.some(({ state }) => state !== 'met')) return REQUEUE_AFTER.unready;
  if (observed.scoped || observed.previews?.size) return REQUEUE_AFTER.scoped;
  return warnings.length > 0 ? REQUEUE_AFTER.warned : REQUEUE_AFTER.ready;
}

export function decideRunbook(input: RunbookInput): Decision<object, RunbookState> {
  const { resource: runbook, observed, state, requests, now } = input;
  const scheduledThrough = state ? new Date(state.scheduledThrough) : now;
  const triggers = triggerStates(runbook, { ...observed, scheduledThrough, now });
  const history: AdmissionInput = { ...observed, runbook, reset: requests?.reset, now };
  const request = requests?.run;
  const runs = decideRuns(triggers, causeOfRequest(request, now), state?.handled ?? [], history);
  const revisions = decideRevisions(triggers, input);
  const { incidents, condition: answered, wakeTimes } = reportIncidents(runs, history);

  const warnings = unique([
    ...observed.procedure.warnings,
    ...runs.warnings,
    ...cautionsFor(runbook),
    ...revisions.warnings,
  ]).slice(0, 20);
  const armed = armedCondition(history, warnings, request && runs.delays.get(request.id));
  const validity = [triggerCondition(triggers), stepCondition(runbook, observed.procedure, revisions)];
  // Ready takes its reason from the first condition that is not met, or else from the last.
  const conditions = [...validity, ...(armed.state === 'met' ? [answered, armed] : [armed, answered])];
  const waits = [...triggers, ...revisions.checked, ...runs.delays.values()].flatMap(
    ({ requeueAt }) => requeueAt ?? [],
  );
  const isSlotOpen = triggers.some(({ causes }) =>
    causes.some(({ type, id }) => type === 'Schedule' && !runs.handled.includes(id)),
  );

  return {
    conditions,
    run: [...runs.ops, ...revisions.ops],
    requeueAt: earliest(
      after(now, requeueIntervalOf([...validity, armed], warnings, observed)),
      ...waits,
      ...wakeTimes,
    ),
    state: {
      handled: runs.handled,
      scheduledThrough: (isSlotOpen ? scheduledThrough : now).getTime(),
      ...revisions.state,
    },
    status: {
      triggers: triggers.map((trigger) => describeTrigger(trigger, runs, observed.runs)),
      incidents,
      steps: runbook.spec.steps.map(outlineOf),
      healthyRevisions: revisions.lines,
      warnings,
      parameters: runbook.spec.parameters,
      lastRun: observed.runs[0]?.metadata.name,
      lastRequest: request && runs.handled.includes(request.id) ? request.id : undefined,
    },
  };
}

function describeTrigger({ title, summary, causes }: TriggerState, decision: RunsDecision, runs: RunbookRun[]): string {
  const answer = runs.find(
    ({ spec }) => spec.cause.trigger === title && causes.some(({ since }) => since === spec.cause.since),
  );
  const delay = causes.map(({ id }) => decision.delays.get(id)?.message).find(Boolean);
  const muted = [...causes, ...decision.causes].find((each) => each.trigger === title && each.muted)?.muted;
  const why = delay ?? (answer ? undefined : muted);
  if (why) return `${title}: ${summary}; no run starts, since ${why}`;
  return `${title}: ${summary}${answer ? `; its run is ${answer.metadata.name}` : ''}`;
}

const cautionsFor = ({ spec }: Runbook): string[] =>
  spec.onRecovery === 'Undo' && spec.steps.some(({ rollback, revertConfig }) => rollback ?? revertConfig)
    ? ['With onRecovery: Undo, a rollback that has helped is followed by the bad revision again.']
    : [];

const triggerCondition = (triggers: TriggerState[]): ConditionUpdate =>
  triggers.find(({ problem }) => problem)?.problem ??
  met(TRIGGERS_VALID, { reason: TRIGGERS_VALID, message: 'Each trigger can be read.' });

/** What is wrong with how the parameters are declared and used. */
function parameterProblem({ spec: { parameters = [], steps, triggers = [] } }: Runbook): string | undefined {
  const undeclared = steps.flatMap(referencesOf).find((name) => !parameters.some((each) => each.name === name));
  if (undeclared) return `A step uses $(${undeclared}). Declare it under parameters.`;
  if (unique(parameters.map(({ name }) => name.toUpperCase())).length < parameters.length)
    return 'Two parameters differ only in case, and would be one variable in a Job. Rename one.';
  const defaults = checkParameters(
    parameters.filter((each) => each.default !== undefined),
    {},
  );
  if ('problem' in defaults) return `${defaults.problem} Correct its default.`;
  const unfilled = parameters.find(
    (each) => each.default === undefined && triggers.some(({ schedule }) => schedule ?? !each.fromLabel),
  );
  return (
    unfilled &&
    `A trigger cannot give the parameter ${unfilled.name}. Give it a default, or for an alarm or alert, fromLabel.`
  );
}

function stepCondition(
  runbook: Runbook,
  { problems: ofSteps, limitations: [limitation] }: Procedure,
  { checked, problem: ofScope }: Revisions,
): ConditionUpdate {
  const message = parameterProblem(runbook);
  if (message) return stalled(STEPS_VALID, { reason: 'InvalidSpec', message });
  const problems = [...ofSteps, ...(ofScope ? [ofScope] : [])];
  const problem = problems.find(({ reason }) => reason !== 'NoHealthyRevision') ?? problems[0];
  if (!problem && limitation)
    return pending(STEPS_VALID, { ...limitation, message: `A run would fail. ${limitation.message}` });
  if (!problem) return met(STEPS_VALID, { reason: STEPS_VALID, message: 'Each step has its target.' });
  if (problem.reason === 'NoHealthyRevision') {
    const { waitsFor, workload } = checked.find(({ healthy }) => !healthy) ?? {};
    const whose = problem === ofScope ? `That of ${workload?.kind} ${workload?.metadata.name}` : 'Its present one';
    const why = waitsFor ? ` ${whose} does not count yet: ${waitsFor}.` : '';
    return pending(STEPS_VALID, { ...problem, message: problem.message + why });
  }
  const mayResolveItself = ['TargetNotFound', 'OutOfScope', 'AlarmNotFound', 'AlarmNotOwned'].includes(problem.reason);
  return (mayResolveItself ? pending : stalled)(STEPS_VALID, problem);
}

function armedCondition(history: AdmissionInput, warnings: string[], queued?: Delay): ConditionUpdate {
  const breaker = countsEachTarget(history.runbook) ? undefined : breakerOf(history);
  if (breaker)
    return stalled('Armed', {
      ...breaker,
      message: `No trigger starts a run: ${breaker.message}. Fix the cause, and "outrigger resume" the Runbook.`,
    });
  const idle = history.runbook.spec.triggers?.length
    ? 'The Runbook waits for its triggers.'
    : 'The Runbook waits for "outrigger run".';
  const message = queued ? `The run that was asked for waits, since ${queued.message}.` : idle;
  return warnings.length === 0
    ? met('Armed', { reason: 'Armed', message })
    : met('Armed', { reason: 'ArmedWithWarnings', message: `${message} Warning: ${warnings.join(' ')}` });
}
