import { type AlertDefinition, type CommonStatus, readyOf } from '../../../shared/sdk/core.js';
import { HOUR } from '../../../shared/time/duration.js';
import type { RunStatus } from './kind.js';

/**
 * A failed run never changes, so the alert clears after this time. Otherwise it could not fire for the next failure.
 */
const FIRES_FOR = HOUR;

type Status = Partial<RunStatus & CommonStatus>;

const statusIn = ({ seen }: Parameters<AlertDefinition['holds']>[0]) => (seen?.status ?? {}) as Status;

/** A run that a failure has undone has not contained its incident either. One that a person has undone has been seen to. */
const hasFailed = ({ phase, conditions }: Status): boolean =>
  phase === 'Failed' || (phase === 'Undone' && readyOf(conditions)?.status === 'False');

export const failedContainment: AlertDefinition = {
  name: 'ContainmentsFailed',
  description: 'A run of a Runbook failed within the last hour',
  severity: 'page',
  remedy:
    'The incident may still be going on. See which step failed with "outrigger describe orun/NAME", and contain it by hand. Once the cause is fixed, "outrigger resolve NAME" ends this page and releases the holds of the run.',
  holds(state, now) {
    const status = statusIn(state);
    return hasFailed(status) && Date.parse(status.failedAt ?? status.finishedAt ?? '') + FIRES_FOR > now.getTime();
  },
  lasts: (state) => hasFailed(statusIn(state)),
};
