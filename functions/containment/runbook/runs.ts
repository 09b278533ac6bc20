import { unique } from '../../../shared/collections.js';
import { keyOf } from '../../../shared/kube/objects.js';
import { BREAKER_OPEN_FOR, deleteObject, FAILURES_TO_OPEN, type Op, patchObject } from '../../../shared/sdk/core.js';
import { timestamp } from '../../../shared/time/clock.js';
import { HOUR } from '../../../shared/time/duration.js';
import {
  causeSchema,
  failedToResolve,
  isContainment,
  isOpen,
  RECOVERED_ANNOTATION,
  recoveredAtOf,
  type RunbookRun,
  runbookRuns,
  runNameOf,
} from '../run/kind.js';
import { incidentOf } from '../steps/targets.js';
import { startRun } from './actions.js';
import {
  type AdmissionInput,
  areOneIncident,
  cooldownOf,
  countsEachTarget,
  type Delay,
  delayOf,
  endOf,
  isSameIncident,
  keyOfValues,
} from './admission.js';
import { checkParameters, type Values } from './parameters.js';
import type { Cause, TriggerState } from './triggers.js';

export type CauseWithValues = Cause & { values: Values };

/** Decides which runs to start, which runs to mark as recovered, and which to delete. */
export function decideRuns(triggers: TriggerState[], requested: Cause[], known: string[], history: AdmissionInput) {
  const { runbook, runs } = history;
  const refused: (Cause & { problem: string })[] = [];
  const runOf = ({ id }: Cause) => runs.find(({ metadata }) => metadata.name === runNameOf(runbook.metadata.name, id));
  const firing = triggers.flatMap((each) => each.causes);
  const retries = firing.filter((cause) => deservesRetry(cause, runOf(cause), history));
  const causes = [...firing, ...retries.map((cause) => ({ ...cause, id: `${cause.id} again` })), ...requested]
    .sort(
      (a, b) =>
        Number(isContainment(b)) - Number(isContainment(a)) ||
        Date.parse(a.since) - Date.parse(b.since) ||
        a.id.localeCompare(b.id),
    )
    .flatMap((cause): CauseWithValues[] => {
      const checked = checkParameters(runbook.spec.parameters ?? [], cause.given);
      if ('problem' in checked) refused.push({ ...cause, ...checked });
      if (!('values' in checked)) return [];
      // A request that is out of scope gets a run, which tells the person why it failed.
      const preview = isContainment(cause) ? history.previews?.get(keyOfValues(checked.values)) : undefined;
      return [{ ...cause, ...checked, muted: cause.muted ?? preview?.outOfScope }];
    });

  // One run answers every cause that was firing with the same parameters when it began.
  const hasRun = (cause: Cause) => runOf(cause) !== undefined;
  const justStarted = causes.filter((cause) => hasRun(cause) && !known.includes(cause.id));
  const isAnswered = (cause: CauseWithValues) =>
    known.includes(cause.id) ||
    hasRun(cause) ||
    justStarted.some(
      (other) => isContainment(other) && isContainment(cause) && areOneIncident(runbook, other.values, cause.values),
    );
  const isAllRead = triggers.every(({ problem }) => !problem);
  const handled = unique([...(isAllRead ? [] : known), ...causes.filter(isAnswered).map(({ id }) => id)]).slice(-1000);

  const open = causes.filter((cause) => !cause.muted && !isAnswered(cause));
  const delays = new Map<string, Delay>();
  const starting: RunbookRun[] = [];
  for (const cause of open) {
    const delay = delayOf(cause, cause.values, { ...history, runs: [...starting, ...runs] });
    if (delay) delays.set(cause.id, delay);
    else starting.unshift(runFor(cause, history));
  }
  const ops =
    starting.length > 0
      ? starting.toReversed().map(startRunOp)
      : [...recoveryOps(triggers, causes, history), ...pruneOps(causes, history)];
  const warnings = refused.map(({ trigger, problem }) => `${trigger} starts no run. ${problem}`);
  return { ops, handled, delays, warnings, causes, refused };
}

export type RunsDecision = ReturnType<typeof decideRuns>;

/** A cause is retried once if its run could not resolve the steps and they resolve now. */
function deservesRetry(cause: Cause, run: RunbookRun | undefined, history: AdmissionInput): boolean {
  if (!isContainment(cause) || !run || !failedToResolve(run)) return false;
  const hasOwnValues = Object.keys(cause.given).length > 0;
  const { procedure } = (hasOwnValues ? history.previews?.get(keyOfValues(run.spec.parameters ?? {})) : history) ?? {};
  return procedure?.problems.length === 0;
}

function runFor(
  { id, values, dryRun, ...details }: CauseWithValues,
  { runbook: { metadata, spec }, now }: AdmissionInput,
): RunbookRun {
  const cause = causeSchema.parse(details); // This drops the fields that only the Runbook needs.
  const { scope, steps, onFailure, onRecovery } = spec;
  const guardrails = dryRun ? { ...spec.guardrails, dryRun } : spec.guardrails;
  const { apiVersion, kind } = runbookRuns;
  return {
    apiVersion,
    kind,
    metadata: { namespace: metadata.namespace, name: runNameOf(metadata.name, id), uid: '', resourceVersion: '' },
    spec: { cause, createdAt: now.toISOString(), parameters: values, scope, steps, onFailure, onRecovery, guardrails },
  };
}

const startRunOp = ({ kind, metadata: { namespace, name }, spec }: RunbookRun): Op =>
  startRun({
    target: keyOf({ kind, namespace, name }),
    description: `${spec.cause.message} The run is ${name}.`,
    args: { name, spec },
  });

function recoveryOps(
  triggers: TriggerState[],
  causes: CauseWithValues[],
  { runbook, runs, now }: AdmissionInput,
): Op[] {
  return runs.flatMap((run): Op[] => {
    const { spec } = run;
    if (!isContainment(spec.cause)) return [];
    // Also match by the run's own trigger, so that an edit of the parameters' defaults is not taken for a recovery.
    const isItsOwn = ({ trigger, given }: Cause) =>
      trigger === spec.cause.trigger &&
      Object.entries(incidentOf(runbook.spec.steps, given)).every(
        ([name, value]) => (spec.parameters?.[name] ?? value) === value,
      );
    const isFiring =
      triggers.some((each) => each.causes.some(isItsOwn)) ||
      causes.some((cause) => isContainment(cause) && isSameIncident(run, cause.values, runbook));
    const isOver = !isFiring && triggers.some(({ title, isKnown }) => title === spec.cause.trigger && isKnown);
    const isMarked = recoveredAtOf(run) !== undefined;
    const mark = (at: string | null, reason: string, description: string) => [
      patchObject(
        runbookRuns,
        run,
        { metadata: { annotations: { [RECOVERED_ANNOTATION]: at } } },
        { action: 'markRecovery', reason, description },
      ),
    ];
    if (isOver && !isMarked) return mark(timestamp(now), 'Recovered', `${spec.cause.trigger} is over.`);
    return isFiring && isMarked && isOpen(run) ? mark(null, 'Relapsed', `${spec.cause.trigger} fires again.`) : [];
  });
}

/**
 * Deletes old runs, except those with holds and those that the cooldown, the rate limit or the breaker still counts.
 */
function pruneOps(causes: Cause[], { runbook, runs, now }: AdmissionInput): Op[] {
  const current = causes.map(({ id }) => runNameOf(runbook.metadata.name, id));
  const isCountedByItsBreaker = (run: RunbookRun) =>
    countsEachTarget(runbook) && Boolean(run.status?.failure) && now.getTime() - endOf(run) < BREAKER_OPEN_FOR;
  const isNeeded = (run: RunbookRun, index: number) =>
    index < Math.max(runbook.spec.historyLimit ?? 10, run.status?.failure ? FAILURES_TO_OPEN : 0) ||
    isCountedByItsBreaker(run) ||
    isOpen(run) ||
    run.status?.holds !== undefined ||
    current.includes(run.metadata.name) ||
    now.getTime() - endOf(run) < Math.max(HOUR, cooldownOf(runbook));
  return runs
    .filter((run, index) => !isNeeded(run, index))
    .slice(-10)
    .map((run) =>
      deleteObject(runbookRuns, run, {
        action: 'pruneRun',
        reason: 'RunPruned',
        description: `The run ${run.metadata.name} is beyond historyLimit.`,
      }),
    );
}
