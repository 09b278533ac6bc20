import type { Concern } from '../../../shared/health/concerns.js';
import { HOUR } from '../../../shared/time/duration.js';
import type { RunStatus } from './kind.js';

/** A run is a record, and stays as it ended. So the alarm ends by itself, to be able to ring for the next. */
const RINGS_FOR = HOUR;

export const failedContainment: Concern = {
  name: 'ContainmentsFailed',
  description: 'A run of a Runbook failed within the last hour',
  severity: 'page',
  holds({ seen }, now) {
    const { phase, failure, finishedAt = '', failedAt } = (seen?.status ?? {}) as Partial<RunStatus>;
    const hasFailed = phase === 'Failed' || (phase === 'Undone' && failure !== undefined);
    return hasFailed && Date.parse(failedAt ?? finishedAt) + RINGS_FOR > now.getTime();
  },
};
