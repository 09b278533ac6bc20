import { type ConditionUpdate, type Decision, met, stalled, type Why } from '../../shared/sdk/core.js';

// What Backups and Restores have in common: each runs once, and ends in one of three ways.

export const FINAL_PHASES = ['Completed', 'PartiallyFailed', 'Failed'] as const;
export type FinalPhase = (typeof FINAL_PHASES)[number];

export const hasEnded = (phase: string | undefined): boolean =>
  phase !== undefined && phase !== 'New' && phase !== 'InProgress';

export const COMPLETED = 'Completed';

export const conditionOf = ({ phase, reason, message }: Why & { phase: FinalPhase }): ConditionUpdate =>
  (phase === 'Completed' ? met : stalled)(COMPLETED, { reason, message });

const MAX_LINE = 400;

/** Keeps a status, and the table item that holds it, small. */
export const firstLines = (all: string[], most = 40): string[] | undefined =>
  all.length === 0
    ? undefined
    : [
        ...all.slice(0, most).map((line) => (line.length > MAX_LINE ? `${line.slice(0, MAX_LINE)}…` : line)),
        ...(all.length > most ? [`And ${all.length - most} more.`] : []),
      ];

/** The first line, followed by the number of other lines. */
export const firstOf = ([first, ...rest]: string[]): string =>
  `${first}${rest.length > 0 ? ` The status has ${rest.length} more.` : ''}`;

/** Adds what every decision's status says about where the resource came from. */
export const withOrigin =
  <Input, Status extends object, State>(
    decide: (input: Input) => Decision<Status, State>,
    originOf: (input: Input) => Partial<Status>,
  ) =>
  (input: Input): Decision<Status, State> => {
    const decision = decide(input);
    return { ...decision, status: decision.status && { ...decision.status, ...originOf(input) } };
  };
