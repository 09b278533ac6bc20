import { unique } from '../../../shared/collections.js';
import { DAY } from '../../../shared/time/duration.js';
import type { PodHealth } from '../target.js';
import type { Terms } from '../terms.js';
import { type CheckOutcome, judgeBuiltin } from './builtins.js';
import type { Figures, Sample, Totals } from './figures.js';

/** So that a release which waits for days is not rolled back by stray failures that are far apart. */
const PASSES_TO_FORGIVE = 10;

/** What the judgements of one release have shown. Times are epoch milliseconds. */
export interface AnalysisRun {
  dueAt: number;
  /** Where the next window begins. A window grows until it gives a result, so no request is judged twice. */
  from: number;
  /** For a meter that lags: the time from which it is read on each reconcile, and how much of that has been judged. */
  origin: number;
  counted?: Totals;
  /** The stable version before any traffic moved. */
  baseline?: Figures;
  /** The checks that were failing then, and have not passed since. */
  excused: string[];
  /** Those that have counted against it. */
  blamed: string[];
  failures: number;
  passesInRow: number;
  last?: CheckOutcome;
  /** When the analysis last had a result, or began a step. The deadline counts from this time. */
  decidedAt: number;
  /** How many times minRequests a close result rests on. Each more is progress, and renews the deadline. */
  batches?: number;
  pods?: { mostReady: number; restarts: number };
}

export interface AnalysisInput {
  sample: Sample;
  terms: Terms;
  hasTraffic: boolean;
  pods?: PodHealth;
  /** Why a pass would come too early, if so. */
  tooEarly?: string;
  /** The checks that may still be failing because of the release before. */
  tainted?: string[];
}

export const beginAnalysis = ({ at, stable, checks }: Sample, { interval }: Terms): AnalysisRun => ({
  dueAt: at + interval,
  from: at,
  origin: at,
  decidedAt: at,
  baseline: stable,
  failures: 0,
  passesInRow: 0,
  blamed: [],
  excused: checks.filter(({ outcome, isOfCanary }) => outcome === 'fail' && !isOfCanary).map(({ id }) => id),
});

function ofPods(
  { pods: before = { mostReady: 0, restarts: 0 } }: AnalysisRun,
  { pods }: AnalysisInput,
): CheckOutcome[] {
  if (!pods) return [];
  const harm =
    pods.fault ||
    (pods.restarts > before.restarts && `Its containers have restarted ${pods.restarts} times.`) ||
    (pods.ready < Math.min(before.mostReady, pods.wanted) &&
      `Only ${pods.ready} of its ${pods.wanted} pods are still ready.`);
  return harm ? [{ outcome: 'fail', message: harm }] : [];
}

function ofFigures(
  { baseline }: AnalysisRun,
  { sample: { canary, stable, gap = '' }, terms, hasTraffic }: AnalysisInput,
): CheckOutcome[] {
  const { builtins, minRequests } = terms;
  if (!hasTraffic || builtins.length === 0) return [];
  if (!canary) return [{ outcome: 'blind', message: gap }];
  const usual = stable && stable.requests >= minRequests ? stable : (baseline ?? stable);
  const outcomes = builtins.map((check) => judgeBuiltin(check, canary, usual));
  const message = `It has served ${canary.requests} of the ${minRequests} requests that a step needs.`;
  return canary.requests < minRequests ? [...outcomes, { outcome: 'unsure', message }] : outcomes;
}

function ofChecks({ excused }: AnalysisRun, { sample, terms, hasTraffic, tainted }: AnalysisInput): CheckOutcome[] {
  const hasOtherProof = terms.builtins.length > 0 || sample.checks.some(({ outcome }) => outcome === 'pass');
  return sample.checks.flatMap(({ id, outcome, message }): CheckOutcome[] => {
    if (outcome === 'noData') return hasTraffic ? [{ outcome: 'blind', message }] : [];
    if (outcome === 'pass' || !excused.includes(id)) return [{ outcome, message }];
    if (tainted?.includes(id))
      return [{ outcome: 'unsure', message: `${message} It has been since the last rollback.` }];
    return [{ outcome: hasOtherProof ? 'pass' : 'unsure', message: `${message} It was so before the release.` }];
  });
}

function outcomeOf(trial: AnalysisRun, look: AnalysisInput): CheckOutcome {
  const early: CheckOutcome[] = look.tooEarly ? [{ outcome: 'unsure', message: look.tooEarly }] : [];
  const parts = [...ofPods(trial, look), ...ofFigures(trial, look), ...ofChecks(trial, look), ...early];
  const worst = (['fail', 'blind', 'unsure', 'close'] as const).find((each) =>
    parts.some(({ outcome }) => outcome === each),
  );
  const telling = parts.filter(({ outcome }) => worst === undefined || outcome === worst);
  return {
    outcome: worst ?? 'pass',
    message: telling.map(({ message }) => message).join(' ') || 'Its pods are ready.',
  };
}

/** Errors are often the last to be reported, since a call that times out ends last. */
function withLateCounts(sample: Sample, { counted = {} }: AnalysisRun): Sample {
  if (!sample.totals) return sample;
  const [canary, stable] = (['canary', 'stable'] as const).map((side) => {
    const [errors = 0, requests = 0] = (['errors', 'requests'] as const).map((count) =>
      Math.max(0, (sample.totals?.[side]?.[count] ?? 0) - (counted[side]?.[count] ?? 0)),
    );
    return errors + requests > 0 ? { ...sample[side], errors, requests: Math.max(errors, requests) } : undefined;
  });
  return { ...sample, canary, stable };
}

/**
 * Each request counts towards one result only. The origin moves once a day, since CloudWatch aggregates old data
 * points.
 */
const spent = ({ origin }: AnalysisRun, { to, totals }: Sample) =>
  to - origin > DAY ? { from: to, origin: to, counted: undefined } : { from: to, ...(totals && { counted: totals }) };

/** The trial after one more judgement. */
export function judged(trial: AnalysisRun, look: AnalysisInput): AnalysisRun & { last: CheckOutcome } {
  const { terms, pods } = look;
  const sample = withLateCounts(look.sample, trial);
  const last = outcomeOf(trial, { ...look, sample });
  const failing = sample.checks.filter(({ id, outcome }) => outcome === 'fail' && !trial.excused.includes(id));
  const [hasPassed, hasFailed] = [last.outcome === 'pass', last.outcome === 'fail'];
  const passesInRow = hasFailed ? 0 : trial.passesInRow + Number(hasPassed);
  const batches = last.outcome === 'close' ? Math.floor((sample.canary?.requests ?? 0) / terms.minRequests) : 0;
  return {
    ...trial,
    last,
    batches: hasPassed || hasFailed ? 0 : Math.max(batches, trial.batches ?? 0),
    passesInRow,
    failures: passesInRow >= PASSES_TO_FORGIVE ? 0 : trial.failures + Number(hasFailed),
    dueAt: sample.at + terms.interval,
    ...((hasPassed || hasFailed) && spent(trial, sample)),
    blamed: unique([...trial.blamed, ...failing.map(({ id }) => id)]),
    decidedAt: hasPassed || hasFailed || batches > (trial.batches ?? 0) ? sample.at : trial.decidedAt,
    excused: trial.excused.filter((id) => sample.checks.some((each) => each.id === id && each.outcome !== 'pass')),
    pods: pods && { restarts: pods.restarts, mostReady: Math.max(pods.ready, trial.pods?.mostReady ?? 0) },
  };
}
