import type { AlertDefinition } from '../../../shared/health/alerts.js';
import { HOUR } from '../../../shared/time/duration.js';
import type { RunStatus } from './kind.js';

/** A run is a record, and stays as it ended. So the alarm ends by itself, to be able to fire for the next. */
const RINGS_FOR = HOUR;

export const failedContainment: AlertDefinition = {
  name: 'ContainmentsFailed',
  description: 'A run of a Runbook failed within the last hour',
  severity: 'page',
  holds({ seen }, now) {
    const { phase, failure, finishedAt = '', failedAt } = (seen?.status ?? {}) as Partial<RunStatus>;
    const hasFailed = phase === 'Failed' || (phase === 'Undone' && failure !== undefined);
    return hasFailed && Date.parse(failedAt ?? finishedAt) + RINGS_FOR > now.getTime();
  },
};
