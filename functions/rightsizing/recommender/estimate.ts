import { MIB, quantityOf, roundUp } from '../../../shared/kube/quantity.js';
import { DAY, HOUR, MINUTE } from '../../../shared/time/duration.js';
import { balancedLevel, CPU_MARGIN } from './balance.js';
import { type Day, endOf, type History, hoursIn, isUsable, type Series, SLOT, startOf } from './history.js';
import { highest, quantile, sum } from '../../../shared/statistics.js';

export const MIN_REQUEST = { cpu: 10, memory: 32 * MIB };
const MEMORY_MARGIN = { overHighest: 0.08, overUsual: 0.1, ofSpikes: 0.45 };
/** A CPU level that has lasted this long is the present load, and not a burst. */
const SUSTAINED_MINUTES = 90;
/** Two levels are the same scheduled work if the lower is at least this share of the higher. */
const ALIKE = 0.9;
/** With fewer hours of usage, part of the daily cycle would be missing. */
export const LEAST_HOURS = 24;

export const CONFIDENCES = ['Low', 'Medium', 'High'] as const;
export type Confidence = (typeof CONFIDENCES)[number];

export interface Estimate {
  request: number;
  /** The request without its safety margin. A budget can lower the request to this. */
  lean: number;
  peak: number;
  why: string;
}

export interface Recommendation {
  cpu: Estimate;
  memory: Estimate;
  confidence: Confidence;
}

export const formatAmount = (resource: string, amount: number): string =>
  quantityOf(resource, roundUp(amount, resource === 'memory' ? MIB : 1));

const percent = (share: number): string => `${Math.round(share * 100)}%`;
const dateOf = ({ day }: Day): string => new Date(day * DAY).toISOString().slice(0, 10);
const topOf = (days: Day[]) => days.reduce((a, b) => (b.peak > a.peak ? b : a));

/** Leaves out days with only a few hours of samples, which are not representative. */
function fullDays({ days }: Series): Day[] {
  const most = highest(days.map(hoursIn));
  return days.filter((day) => hoursIn(day) >= most / 2);
}

function highestOf(resource: 'cpu' | 'memory', candidates: [number, string][]): Pick<Estimate, 'request' | 'why'> {
  const least: [number, string] = [MIN_REQUEST[resource], 'the least that is advised'];
  const [amount, why] = [...candidates, least].reduce((a, b) => (b[0] > a[0] ? b : a));
  return { request: roundUp(amount, resource === 'memory' ? MIB : 1), why };
}

const ifAlike = (levels: number[]): number =>
  Math.min(...levels) >= ALIKE * highest(levels) ? Math.min(...levels) : 0;

/** The levels that have come back, and so are expected again however quiet the last day was. */
function recurringLevels({ days }: Series): [number, string][] {
  const [, , , fourth = 0] = days
    .slice(-7)
    .map(({ p90 = 0 }) => p90)
    .sort((a, b) => b - a);
  const weekly = days.flatMap((each): [number, string][] => {
    const earlier = days.find(({ day }) => day === each.day - 7);
    if (!earlier) return [];
    const level = Math.max(Math.min(each.p90 ?? 0, earlier.p90 ?? 0), ifAlike([each.p95 ?? 0, earlier.p95 ?? 0]));
    return [[level, `the load that it reached on ${dateOf(each)}, and a week before`]];
  });
  return [[fourth, 'the p90 that it reached on four days of the last week'], ...weekly];
}

/** The p95 of work that runs every day, such as a nightly job. A day with a gap may have missed that work. */
function dailyLevel({ days }: Series): number {
  const most = highest(days.map(hoursIn));
  const week = days.filter((day) => hoursIn(day) === most).slice(-7);
  return ifAlike(week.map(({ p95 = 0 }) => p95));
}

function sustainedLevel({ recent }: Series): number {
  return Math.min(...recent.slice((-SUSTAINED_MINUTES * MINUTE) / SLOT).map((value) => (isUsable(value) ? value : 0)));
}

/** Old bursts fade, but a load that recurs does not, so that a quiet Sunday does not starve Monday. */
export function estimateCpu(series: Series): Estimate {
  const withMargin = (level: number, what: string): [number, string] => [
    level * (1 + CPU_MARGIN),
    `${what} of ${formatAmount('cpu', level)}, and ${percent(CPU_MARGIN)} more`,
  ];
  const { request, why } = highestOf('cpu', [
    withMargin(balancedLevel(series.days), 'its recent busy level'),
    withMargin(dailyLevel(series), 'its daily p95'),
    withMargin(sustainedLevel(series), `its last ${SUSTAINED_MINUTES} minutes' load`),
    ...recurringLevels(series),
  ]);
  const lean = Math.min(request, roundUp(Math.max(...series.days.map(({ p90 = 0 }) => p90), MIN_REQUEST.cpu)));
  return { request, why, lean, peak: topOf(series.days).peak };
}

/**
 * Whether a day needed more CPU than `request`, and the history is too short to show whether that happens every week.
 */
export function mayRecurWeekly({ days }: Series, request: number): boolean {
  const [first = 0, last = 0] = [days[0]?.day, days.at(-1)?.day];
  return days.some(({ day, p90 = 0 }) => p90 > request && day - 7 < first && day + 7 >= last);
}

/** A single spike gets a small margin. Daily spikes get a larger one, because one of them will eventually be higher. */
function estimateMemory(series: Series): Estimate {
  const top = topOf(series.days);
  const days = fullDays(series);
  const usual = quantile(
    days.map(({ peak }) => peak),
    0.5,
  );
  const spikiness = sum(days.map(({ peak, mean }) => (mean > 0 ? Math.min(1, peak / mean - 1) : 0))) / days.length;
  const { overHighest } = MEMORY_MARGIN;
  const overUsual = MEMORY_MARGIN.overUsual + spikiness * MEMORY_MARGIN.ofSpikes;
  const { request, why } = highestOf('memory', [
    [
      top.peak * (1 + overHighest),
      `its peak of ${formatAmount('memory', top.peak)} on ${dateOf(top)}, and ${percent(overHighest)} more`,
    ],
    [
      usual * (1 + overUsual),
      `its usual daily peak of ${formatAmount('memory', usual)}, and ${percent(overUsual)} more`,
    ],
  ]);
  return { request, why, lean: request, peak: top.peak };
}

/** The number of hours that have both CPU and memory samples. */
export const hoursOf = ({ cpu, memory }: History): number =>
  Math.min(...[cpu, memory].map((series) => sum(series?.days.map(hoursIn) ?? [])));

/** Whether the history spans `length` milliseconds, and has samples in at least half of those hours. */
export const covers = (history: History, length: number): boolean =>
  hoursOf(history) * HOUR >= length / 2 &&
  [history.cpu, history.memory].every((series) => series && endOf(series) - startOf(series) > length - HOUR);

function confidenceOf(history: History): Confidence {
  if (covers(history, 7 * DAY)) return 'High';
  if (covers(history, 3 * DAY)) return 'Medium';
  return 'Low';
}

/** Returns undefined if there is less than a day of usage. */
export function recommend(history: History): Recommendation | undefined {
  const { cpu, memory } = history;
  if (!cpu || !memory || hoursOf(history) < LEAST_HOURS) return undefined;
  return { cpu: estimateCpu(cpu), memory: estimateMemory(memory), confidence: confidenceOf(history) };
}
