import { clamp, sum } from '../../../shared/statistics.js';
import { type Day, hoursIn, PROFILE_BANDS } from './history.js';

// Chooses a CPU level by its expected cost, as in the newsvendor problem. A fixed percentile would pay any amount of
// slack to cover the last few bursts, and would leave out bursts that cost almost nothing to cover.

/** Tomorrow's usage is taken to be within this share of the past's. It is also the margin above the chosen level. */
export const CPU_MARGIN = 0.12;
/** An interval over the request costs as much as this many intervals in which the whole request is unused. */
const OVERRUN_COST = 3.5;
const HALF_LIFE_HOURS = 24;

interface Weighted {
  level: number;
  weight: number;
}

/** A day without a profile gets a coarse one from its other figures. */
const profileOf = ({ profile, mean, p90 = 0, p95 = 0 }: Day): number[] =>
  profile ?? PROFILE_BANDS.map(({ middle }) => (middle > 0.925 ? p95 : middle > 0.8 ? p90 : Math.min(mean, p90)));

/** Usage ages only by the hours that have samples, so that a gap in the data does not erase what came before it. */
function distributionOf(days: Day[]): Weighted[] {
  let remaining = 1;
  return days.toReversed().flatMap((day) => {
    const weight = remaining * (1 - 2 ** (-hoursIn(day) / HALF_LIFE_HOURS));
    remaining -= weight;
    return profileOf(day).map((level, band) => ({ level, weight: weight * (PROFILE_BANDS[band]?.share ?? 0) }));
  });
}

/** The expected slack and overruns of a request of `chosen` plus the margin. */
function costOf(chosen: number, usage: Weighted[]): number {
  return sum(
    usage.map(({ level, weight }) => {
      const slack = Math.max(0, 1 - level / (chosen * (1 + CPU_MARGIN)));
      const chanceOfOverrun = clamp((level / chosen - 1) / (2 * CPU_MARGIN), 0, 1);
      return weight * (slack + OVERRUN_COST * chanceOfOverrun);
    }),
  );
}

/** The level of usage, in millicores, that is cheapest to provide for. It does not include the margin. */
export function balancedLevel(days: Day[]): number {
  const usage = distributionOf(days);
  return [...new Set(usage.map(({ level }) => Math.max(level, 1)))]
    .map((level) => ({ level, cost: costOf(level, usage) }))
    .reduce((best, each) => (each.cost < best.cost ? each : best)).level;
}
