import { clamp } from '../../../shared/statistics.js';
import { type CanaryCheck, DEFAULTS } from '../kind.js';
import type { Figures } from './figures.js';

export interface CheckOutcome {
  /** `close` is over a limit, but perhaps by chance. `unsure` lacks something else, and `blind` has no data at all. */
  outcome: 'pass' | 'fail' | 'close' | 'unsure' | 'blind';
  message: string;
}

/** How often a version that is just at its limit may fail a judgement by bad luck. */
const BY_CHANCE = 0.01;

const percent = (share: number): string => `${Number((100 * share).toPrecision(2))}%`;
const milliseconds = (value: number): string => `${Math.round(value)} ms`;
const rateOf = ({ errors, requests }: Figures): number => Math.min(1, errors / requests);

/** The chance of so many errors or more, if each request failed at this rate. For a count above the mean. */
export function chanceOfAtLeast(errors: number, requests: number, rate: number): number {
  if (rate <= 0 || errors > requests) return 0;
  let logTerm = errors * Math.log(rate) + (requests - errors) * Math.log1p(-rate);
  for (let i = 1; i <= errors; i++) logTerm += Math.log((requests - errors + i) / i);
  let chance = 0;
  for (let count = errors, term = Math.exp(logTerm); term > chance * 1e-9; count++) {
    chance += term;
    term *= ((requests - count) / (count + 1)) * (rate / (1 - rate));
  }
  return chance;
}

/** A stable version that is itself over the limit raises it, or its fix could be judged by a standard that nothing meets. */
function errorRate(canary: Figures, stable: Figures | undefined, max = DEFAULTS.errorRate): CheckOutcome {
  const [rate, usual] = [rateOf(canary), stable && rateOf(stable)];
  // Half way to 1 at most, so that a version which always fails never passes.
  const limit = usual && usual > max ? Math.min(usual + clamp(usual / 2, 0.005, 0.02), Math.max(max, 0.5)) : max;
  const others = `${usual === undefined ? '' : `stable ${percent(usual)}, `}limit ${percent(limit)}`;
  const message = `${canary.errors} of ${canary.requests} requests failed: ${percent(rate)} (${others}).`;
  if (rate <= limit) return { outcome: 'pass', message };
  return chanceOfAtLeast(canary.errors, canary.requests, limit) < BY_CHANCE
    ? { outcome: 'fail', message }
    : { outcome: 'close', message: `${message} That may be chance.` };
}

function latency({ p95, requests }: Figures, stable: Figures | undefined, max?: number): CheckOutcome {
  const usual = stable?.p95;
  if (p95 === undefined) return { outcome: 'unsure', message: 'Its requests have no durations.' };
  const limit = usual !== undefined && usual > (max ?? -1) ? Math.max(1.5 * usual, usual + 50) : max;
  if (limit === undefined)
    return { outcome: 'unsure', message: 'The stable version has no durations to compare. Give latency a max.' };
  const others = `${usual === undefined ? '' : `stable ${milliseconds(usual)}, `}limit ${milliseconds(limit)}`;
  const message = `p95 is ${milliseconds(p95)} (${others}).`;
  if (p95 <= limit) return { outcome: 'pass', message };
  // The 95th percentile of few requests is little more than the slowest of them.
  return requests >= 20 && p95 > limit * (1 + 3 / Math.sqrt(requests))
    ? { outcome: 'fail', message }
    : { outcome: 'close', message: `${message} That may be chance.` };
}

export const judgeBuiltin = ({ builtin, max }: CanaryCheck, canary: Figures, stable?: Figures): CheckOutcome =>
  (builtin === 'latency' ? latency : errorRate)(canary, stable, max);
