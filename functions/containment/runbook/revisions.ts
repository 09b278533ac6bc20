import { sameJson } from '../../../shared/collections.js';
import { digestOf } from '../../../shared/digest.js';
import { keyOf } from '../../../shared/kube/objects.js';
import { type Op, targetOf, titleOf, type Why } from '../../../shared/sdk/core.js';
import { parseDuration } from '../../../shared/time/duration.js';
import { counted, listed } from '../../../shared/words.js';
import { isContainment, type RunbookRun } from '../run/kind.js';
import { namedBy, rollbackFieldsOf } from '../steps/targets.js';
import { recordRevision, recordRevisions } from './actions.js';
import {
  checkHealth,
  type HealthResult,
  type HealthSignals,
  type HealthWatch,
  type WatchedWorkload,
} from './health.js';
import type { Runbook } from './kind.js';
import { defaultsOf, type Values } from './parameters.js';
import type { RunbookInput, RunbookState, ScopedWorkload, ScopeState } from './state.js';
import type { TriggerState } from './triggers.js';
import { MAX_WORKLOADS } from './workloads.js';

// Decides which revisions to record as healthy, for the workloads that a Runbook names and those in its scope.

export type CheckedWorkload = WatchedWorkload & HealthResult;

/** Stands for the fingerprint of a workload that has left its healthy revision. */
const CHANGED = '-';
const MOST_SHOWN = 20;
/** For how many workloads the previously failing revisions are remembered while they run their healthy one. */
const MOST_WITH_SUSPECTS = 100;

type IsAbout = (given?: Values) => boolean;

/** Whether the parameters with these values name the workload. */
function isNamedBy({ workload }: WatchedWorkload, { metadata, spec }: Runbook): IsAbout {
  const [key, fields, defaults] = [
    keyOf(targetOf(workload)),
    rollbackFieldsOf(spec.steps),
    defaultsOf(spec.parameters),
  ];
  return (given) =>
    fields.some((field) => keyOf(namedBy(field, { ...defaults, ...given }, metadata.namespace)) === key);
}

/** Only the alarms, alerts and runs that are about a workload keep its revision from counting as healthy. */
function signalsFor(isAbout: IsAbout, triggers: TriggerState[], input: RunbookInput): HealthSignals {
  const { resource, observed, now } = input;
  const relevant = triggers.filter(({ given }) => !given || isAbout(given));
  const firing = relevant.flatMap(({ causes }) => causes.filter((each) => isContainment(each) && isAbout(each.given)));
  const runs = observed.runs.filter((run) => isAbout(run.spec.parameters));
  const unknown = relevant.find(({ isKnown }) => !isKnown);
  const isUnderWay = ({ status }: RunbookRun) => status?.phase === 'Undoing' || status?.plan?.state === 'Running';
  const blockers = [
    firing[0] && `${firing[0].trigger} is firing`,
    unknown?.problem && `${unknown.title} cannot be read`,
    unknown && `${unknown.title} has no data (if that is normal, set its TreatMissingData to notBreaching)`,
    runs.some(isUnderWay) && 'a run is under way',
  ];
  return {
    blocker: blockers.find((why) => typeof why === 'string'),
    incidents: runs.filter((run) => isContainment(run.spec.cause)).map((run) => Date.parse(run.spec.createdAt)),
    isFiring: firing.some(({ muted }) => !muted),
    alarmChangedAt: Math.max(0, ...relevant.map(({ changedAt }) => Date.parse(changedAt ?? '') || 0)),
    healthyAfter: parseDuration(resource.spec.healthyAfter ?? '10m'),
    now,
  };
}

/** While a workload in the scope runs its healthy revision, that revision's record stands in for its watch. */
function watchFromRecord({ id, watched }: ScopedWorkload, scope: ScopeState): HealthWatch | undefined {
  if (!watched?.healthy || !scope.recorded[id]) return undefined;
  const { template, configMaps, configWrittenAt = 0 } = watched.healthy;
  const { watchedSince } = scope;
  return { revision: { template, configMaps }, configWrittenAt, freshFrom: 0, restarts: 0, suspects: [], watchedSince };
}

const runsItsHealthyRevision = ({ watch, healthy }: CheckedWorkload): boolean =>
  sameJson(watch.revision, { template: healthy?.template, configMaps: healthy?.configMaps });

function describe({ healthy, waitsFor }: CheckedWorkload, title: string): string[] {
  const present = waitsFor ? `. Its present revision does not count yet: ${waitsFor}` : '';
  return healthy ? [`${title}: ${healthy.images}, as of ${healthy.recordedAt}${present}`] : [];
}

export interface Revisions {
  checked: CheckedWorkload[];
  ops: Op[];
  state: Pick<RunbookState, 'trials' | 'scope'>;
  /** For `status.healthyRevisions`. */
  lines: string[];
  warnings: string[];
  /** Why the scope cannot be rolled back. */
  problem?: Why;
}

const NO_SCOPE: Revisions = { checked: [], ops: [], state: { trials: {} }, lines: [], warnings: [] };

function problemOfScope(surplus: number, running: number, lacking: string[]): Why | undefined {
  if (surplus > 0) {
    const message = `The scope has ${counted(surplus, 'workload')} more than the ${MAX_WORKLOADS} that a Runbook can watch. Split it among several Runbooks.`;
    return { reason: 'TooManyWorkloads', message };
  }
  return running > 0 && lacking.length === running
    ? { reason: 'NoHealthyRevision', message: 'No workload in the scope has a healthy revision to go back to.' }
    : undefined;
}

function decideScope(triggers: TriggerState[], input: RunbookInput): Revisions {
  const { resource, observed, state, now } = input;
  if (!observed.scoped) return NO_SCOPE;
  const { workloads, surplus, syncWarnings } = observed.scoped;
  const before = state?.scope ?? { recorded: {}, watchedSince: now.getTime() };
  const recorded: ScopeState['recorded'] = {};
  const onTrial: (CheckedWorkload & { title: string })[] = [];
  const withSuspects: [string, HealthWatch][] = [];

  for (const each of workloads) {
    const { uid, id, title, fingerprint, watched } = each;
    const previous = state?.trials[uid] ?? watchFromRecord(each, before);
    const checked = watched && {
      ...watched,
      ...checkHealth(watched, previous, signalsFor(isNamedBy(watched, resource), triggers, input)),
    };
    const isOnTrial = checked && !runsItsHealthyRevision(checked);
    const known = before.recorded[id] ?? (watched?.healthy && '');
    if (checked && !isOnTrial) recorded[id] = fingerprint;
    else if (known !== undefined) recorded[id] = isOnTrial && known ? CHANGED : known;

    const watch = checked?.watch ?? previous;
    if (isOnTrial) onTrial.push({ ...checked, title });
    else if (watch?.suspects.length) withSuspects.push([uid, { ...watch, since: undefined }]);
  }

  const proven = onTrial.filter(({ isProven }) => isProven);
  const record = recordRevisions({
    target: keyOf(targetOf(resource)),
    to: digestOf(proven.map(({ workload, watch }) => [workload.metadata.uid, watch.revision])),
    description: `These have run well, and their revisions are now the ones to roll back to: ${listed(proven.map(({ title }) => title))}.`,
    args: proven,
  });
  const trials = onTrial.map(({ workload, watch, isProven }): [string, HealthWatch] => [
    workload.metadata.uid,
    isProven ? { ...watch, suspects: [] } : watch,
  ]);
  const running = workloads.filter(({ hasReplicas }) => hasReplicas);
  const lacking = running.filter(({ id }) => !(id in recorded)).map(({ title }) => title);
  const problem = problemOfScope(surplus, running.length, lacking);
  return {
    checked: onTrial,
    ops: proven.length > 0 ? [record] : [],
    state: {
      trials: Object.fromEntries([...withSuspects.slice(0, MOST_WITH_SUSPECTS), ...trials]),
      scope: { recorded, watchedSince: before.watchedSince, syncWarnings },
    },
    lines: [
      `In the scope: ${Object.keys(recorded).length} of ${counted(workloads.length, 'workload')}`,
      ...onTrial.flatMap((each) => describe(each, each.title)).slice(0, MOST_SHOWN),
    ],
    warnings: [
      ...(workloads.length === 0 ? ['The scope has no workloads.'] : []),
      ...(lacking.length > 0 && !problem ? [`These have no healthy revision to go back to: ${listed(lacking)}.`] : []),
      ...(syncWarnings?.lines ?? []),
    ],
    problem,
  };
}

function recordRevisionOp(checked: CheckedWorkload): Op {
  const target = targetOf(checked.workload);
  const description = `${titleOf(target)} has run well, and its revision is now the one to roll back to.`;
  return recordRevision({ target: keyOf(target), description, before: checked.healthy, args: checked });
}

export function decideRevisions(triggers: TriggerState[], input: RunbookInput): Revisions {
  const named = input.observed.watched.map((each) => ({
    ...each,
    ...checkHealth(
      each,
      input.state?.trials[each.workload.metadata.uid],
      signalsFor(() => true, triggers, input),
    ),
  }));
  const scope = decideScope(triggers, input);
  const trials = Object.fromEntries(named.map(({ workload, watch }) => [workload.metadata.uid, watch]));
  return {
    ...scope,
    checked: [...named, ...scope.checked],
    ops: [...named.filter(({ isProven }) => isProven).map(recordRevisionOp), ...scope.ops],
    state: { ...scope.state, trials: { ...scope.state.trials, ...trials } },
    lines: [...named.flatMap((each) => describe(each, titleOf(targetOf(each.workload)))), ...scope.lines],
  };
}
