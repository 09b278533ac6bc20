import { unique } from '../../../shared/collections.js';
import { qualifiedName } from '../../../shared/kube/objects.js';
import { type ConditionUpdate, met, pending } from '../../../shared/sdk/core.js';
import { MINUTE } from '../../../shared/time/duration.js';
import { counted } from '../../../shared/words.js';
import { hasEnded, isContainment, type RunbookRun } from '../run/kind.js';
import { hasParameters, namedBy, targetFieldsOf } from '../steps/targets.js';
import { type AdmissionInput, endOf, isSameIncident } from './admission.js';
import type { Incident, Runbook } from './kind.js';
import type { Values } from './parameters.js';
import type { CauseWithValues, RunsDecision } from './runs.js';

// Says what is being done about each alarm or alert that fires. A Runbook is not Ready while the answer is nothing.

const ANSWERED = 'Answered';
/** How long an alarm or alert may go on firing after a run that ended well. */
const CLEARS_WITHIN = 30 * MINUTE;
const MOST_SHOWN = 30;
const MOST_URGENT_FIRST: Incident['state'][] = ['Unresolved', 'Waiting', 'Containing', 'Contained'];

type Standing = Pick<Incident, 'state' | 'message'> & { requeueAt?: Date };

function targetOf({ metadata, spec }: Runbook, values: Values): string | undefined {
  const named = targetFieldsOf(spec.steps)
    .filter(hasParameters)
    .map((field) => namedBy(field, values, metadata.namespace));
  return unique(named.map((each) => `${each.kind} ${qualifiedName(each)}`)).join(', ') || undefined;
}

function standingAfter(run: RunbookRun | undefined, now: Date): Standing {
  if (!run) return { state: 'Unresolved', message: 'Its run has been deleted, and no other starts.' };
  const { name } = run.metadata;
  const { phase = 'Waiting' } = run.status ?? {};
  if (!hasEnded(phase)) return { state: 'Containing', message: `The run ${name} is ${phase}.` };
  const requeueAt = new Date(endOf(run) + CLEARS_WITHIN);
  const ending = `${name} has ended as ${phase}`;
  return ['Succeeded', 'Resolved'].includes(phase) && requeueAt > now
    ? { state: 'Contained', message: `The run ${ending}.`, requeueAt }
    : { state: 'Unresolved', message: `It still fires, although the run ${ending}. Contain it by hand.` };
}

function standingOf({ id }: CauseWithValues, run: RunbookRun | undefined, runs: RunsDecision, now: Date): Standing {
  const delay = runs.delays.get(id);
  if (runs.handled.includes(id) || (run && delay?.reason === 'Busy')) return standingAfter(run, now);
  if (delay?.reason === 'Busy') return { state: 'Containing', message: 'Its run is about to start.' };
  const message = delay ? `No run starts, since ${delay.message}.` : 'Its run has not been started.';
  return { state: 'Waiting', message: `${message} To start one, use "outrigger run".` };
}

function conditionOf(incidents: Incident[]): ConditionUpdate {
  const [first, ...others] = incidents.filter(({ state }) => state === 'Unresolved' || state === 'Waiting');
  if (!first) return met(ANSWERED, { reason: ANSWERED, message: 'No alarm or alert is left unanswered.' });
  const { trigger, target, state, message } = first;
  const more = others.length > 0 ? ` status.incidents has ${counted(others.length, 'more incident')}.` : '';
  return pending(ANSWERED, {
    reason: `Incident${state}`,
    message: `${trigger} fires${target ? ` for ${target}` : ''}. ${message}${more}`,
  });
}

export function reportIncidents(runs: RunsDecision, history: AdmissionInput) {
  const { runbook, now } = history;
  // A cause that is retried appears twice. The retry comes later, and replaces it.
  const firing = new Map(
    runs.causes
      .filter((cause) => isContainment(cause) && !cause.muted)
      .map((cause) => [cause.id.replace(/ again$/, ''), cause]),
  );
  const answerable = [...firing.values()].map((cause) => {
    const { trigger, since, summary, values } = cause;
    const run = history.runs.find((each) => isSameIncident(each, values, runbook));
    const { requeueAt, ...standing } = standingOf(cause, run, runs, now);
    const target = targetOf(runbook, values);
    return { requeueAt, incident: { trigger, target, since, summary, ...standing, run: run?.metadata.name } };
  });
  const refused = runs.refused
    .filter((cause) => isContainment(cause) && !cause.muted)
    .map(({ trigger, since, summary, problem }): Incident => ({
      trigger,
      since,
      summary,
      state: 'Unresolved',
      message: `No run starts. ${problem}`,
    }));
  const incidents = [...answerable.map(({ incident }) => incident), ...refused].sort(
    (a, b) => MOST_URGENT_FIRST.indexOf(a.state) - MOST_URGENT_FIRST.indexOf(b.state),
  );
  return {
    incidents: incidents.length > 0 ? incidents.slice(0, MOST_SHOWN) : undefined,
    condition: conditionOf(incidents),
    wakeTimes: answerable.flatMap(({ requeueAt }) => requeueAt ?? []),
  };
}
