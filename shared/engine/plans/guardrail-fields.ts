import * as z from 'zod';
import { duration, matching, validated } from '../fields.js';

const DEFAULT_MAX_PER_HOUR = 6;
export const DEFAULT_MAX_DISRUPTIONS = 3;

function cronField(value: string): string {
  const part = `(\\*|(${value})(-(${value}))?)(/[1-9][0-9]?)?`;
  return `(\\?|${part}(,${part})*)`;
}

/** Matches the names in upper or lower case. JavaScript and CEL have no common flag for that. */
const names = (list: string): string => list.replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);

const CRON_FIELDS = [
  '[0-5]?[0-9]',
  '[01]?[0-9]|2[0-3]',
  '0?[1-9]|[12][0-9]|3[01]',
  `0?[1-9]|1[0-2]|${names('jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec')}`,
  `[0-7]|${names('sun|mon|tue|wed|thu|fri|sat')}`,
];
export const cron = matching(
  new RegExp(`^ *${CRON_FIELDS.map(cronField).join(' +')} *$`),
  100,
  'must be five fields, as in a CronJob: minute, hour, day, month and weekday, such as "0 2 * * 1-5"',
);

// CEL has no other way to ask whether a zone exists than to use it.
export const timeZone = validated(z.string().min(1).max(64), {
  rule: "timestamp('2030-01-01T00:00:00Z').getHours(self) >= 0",
  message: 'must be a time zone such as Europe/Berlin',
});

const window = z.object({
  cron: cron.describe('When it opens.'),
  duration: duration('5m').describe('How long it stays open.'),
  timeZone: timeZone.optional().describe('Default UTC.'),
});

/** For every kind that makes disruptive changes. */
export const guardrailsSchema = z.object({
  approval: z
    .enum(['Required', 'None'])
    .optional()
    .describe('Whether a plan waits for "outrigger approve". Default None.'),
  dryRun: z.boolean().optional().describe('Plan and report, and disrupt nothing.'),
  windows: z.array(window).max(16).optional().describe('Disrupt only while one of these is open. Default always.'),
  maxPerHour: z
    .int()
    .min(1)
    .max(60)
    .optional()
    .describe(`How many plans may start in an hour. Default ${DEFAULT_MAX_PER_HOUR}.`),
});

export type Guardrails = z.infer<typeof guardrailsSchema>;

/** A cluster's guardrails, which no resource can loosen. */
export type MinimumGuardrails = Guardrails & { maxDisruptions?: number };

export const hourlyLimit = (guardrails: Guardrails = {}, minimum: MinimumGuardrails = {}): number =>
  Math.min(guardrails.maxPerHour ?? minimum.maxPerHour ?? DEFAULT_MAX_PER_HOUR, minimum.maxPerHour ?? Infinity);
