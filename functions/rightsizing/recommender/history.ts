import * as z from 'zod';
import { highest, quantile, sum } from '../../../shared/statistics.js';
import { DAY, HOUR, MINUTE } from '../../../shared/time/duration.js';

// The stored usage of one container: every slot of the last day, and a summary of each day.

export const SLOT = 5 * MINUTE;
const SLOTS_A_DAY = DAY / SLOT;
/** Enough for two of each weekday, plus today. */
export const DAYS_KEPT = 15;
/** Older days have too little weight in the estimate to be worth the room. */
const PROFILES_KEPT = 5;

const PROFILE_EDGES = [0, 0.25, 0.5, 0.7, 0.8, 0.85, 0.9, 0.92, 0.94, 0.96, 0.98, 0.99, 1];
/** Splits a day's samples by rank. The bands are narrower at the top, where a request is chosen. */
export const PROFILE_BANDS = PROFILE_EDGES.slice(1).map((upper, index) => {
  const share = upper - (PROFILE_EDGES[index] ?? 0);
  return { share, middle: upper - share / 2 };
});

/** CPU is in millicores and memory in bytes. Any measure may be missing. */
export interface Sample {
  /** Epoch milliseconds. */
  at: number;
  /** The CPU usage of the busiest pod. */
  cpu?: number;
  /** The CPU usage of all pods together. */
  totalCpu?: number;
  memory?: number;
}

const daySchema = z.object({
  /** Days since the epoch, in UTC. */
  day: z.number(),
  /** A bit mask of the hours that have a sample. */
  hours: z.number(),
  peak: z.number(),
  mean: z.number(),
  /** For CPU: percentiles over the whole day. Hours without a sample count as idle. */
  p90: z.number().optional(),
  p95: z.number().optional(),
  /** For one pod's CPU: the usage in the middle of each of PROFILE_BANDS. */
  profile: z.array(z.number()).optional(),
});

export type Day = z.infer<typeof daySchema>;

const seriesSchema = z.object({
  /** The slot of the last sample. */
  until: z.number(),
  /** One day of slots, ending at `until`. A gap is null. */
  recent: z.array(z.number().nullable()),
  days: z.array(daySchema),
});

export type Series = z.infer<typeof seriesSchema>;

export const historySchema = z.object({ cpu: seriesSchema, totalCpu: seriesSchema, memory: seriesSchema }).partial();

export type History = z.infer<typeof historySchema>;
export type Measure = keyof History;

export const isUsable = (value: number | null | undefined): value is number =>
  typeof value === 'number' && Number.isFinite(value) && value >= 0;

const dayOf = (slot: number): number => Math.floor(slot / SLOTS_A_DAY);

/**
 * Reduces samples to one value for each slot: the mean for CPU, and the peak for memory. Of several samples with the
 * same time only the highest counts, so a series that is scraped twice changes nothing.
 */
function slotsOf(samples: Sample[], measure: Measure): [number, number][] {
  const instants = new Map<number, number>();
  for (const { at, [measure]: value } of samples)
    // A running process always uses some memory, so zero means no data.
    if (isUsable(value) && (value > 0 || measure !== 'memory'))
      instants.set(at, Math.max(value, instants.get(at) ?? 0));

  const slots = new Map<number, { sum: number; count: number; peak: number }>();
  for (const [at, value] of [...instants].sort(([a], [b]) => a - b)) {
    const { sum = 0, count = 0, peak = 0 } = slots.get(Math.floor(at / SLOT)) ?? {};
    slots.set(Math.floor(at / SLOT), { sum: sum + value, count: count + 1, peak: Math.max(peak, value) });
  }
  return [...slots].map(([slot, { sum, count, peak }]) => [
    slot,
    Math.round(measure === 'memory' ? peak : sum / count),
  ]);
}

/** Summarizes the series' last calendar day, which may be incomplete. */
function summaryOf({ until, recent }: Series, measure: Measure): Day {
  const slots = recent.slice(-((until % SLOTS_A_DAY) + 1));
  const values = slots.filter(isUsable);
  const hours = slots.reduce<number>(
    (bits, value, i) => (value === null ? bits : bits | (1 << ((i * SLOT) / HOUR))),
    0,
  );
  const keptUpFor = (shareOfDay: number) => {
    const shareOfSamples = (shareOfDay * 24) / hoursIn({ hours });
    return shareOfSamples > 1 ? 0 : Math.round(quantile(values, 1 - shareOfSamples));
  };
  return {
    day: dayOf(until),
    hours,
    peak: highest(values),
    mean: Math.round(sum(values) / values.length),
    ...(measure !== 'memory' && { p90: keptUpFor(0.1), p95: keptUpFor(0.05) }),
    ...(measure === 'cpu' && { profile: PROFILE_BANDS.map(({ middle }) => Math.round(quantile(values, middle))) }),
  };
}

function extended(known: Series | undefined, samples: Sample[], measure: Measure): Series | undefined {
  const fresh = slotsOf(samples, measure).filter(([slot]) => slot > (known?.until ?? -1));
  if (fresh.length === 0) return known;
  const series: Series = structuredClone(known) ?? { until: -SLOTS_A_DAY, recent: [], days: [] };
  for (const [index, [slot, value]] of fresh.entries()) {
    const gap = Math.min(slot - series.until - 1, SLOTS_A_DAY);
    series.recent.push(...Array<null>(gap).fill(null), value);
    series.until = slot;
    if (dayOf(fresh[index + 1]?.[0] ?? Infinity) === dayOf(slot)) continue;
    series.recent = series.recent.slice(-SLOTS_A_DAY);
    // A day is dropped only when a newer one is added, so that a gap in the data does not erase a peak.
    series.days = [...series.days.filter(({ day }) => day !== dayOf(slot)), summaryOf(series, measure)].slice(
      -DAYS_KEPT,
    );
  }
  for (const day of series.days.slice(0, -PROFILES_KEPT)) delete day.profile;
  return series;
}

/** Adds what is newer than the history. The order of the samples does not matter. */
export const withSamples = (history: History, samples: Sample[]): History => ({
  cpu: extended(history.cpu, samples, 'cpu'),
  totalCpu: extended(history.totalCpu, samples, 'totalCpu'),
  memory: extended(history.memory, samples, 'memory'),
});

export const hoursIn = ({ hours }: Pick<Day, 'hours'>): number => hours.toString(2).replaceAll('0', '').length;

export const endOf = ({ until }: Series): number => (until + 1) * SLOT;

/** The time of the first sample, rounded down to the hour. */
export function startOf({ days: [first] }: Series): number {
  return first ? first.day * DAY + Math.log2(first.hours & -first.hours) * HOUR : Infinity;
}
