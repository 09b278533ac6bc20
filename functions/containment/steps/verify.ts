import { ALERTS } from '../../../events/outside.js';
import { objectionTo } from '../../../shared/checks/access.js';
import { alarmsIn } from '../../../shared/checks/fields.js';
import { recoversCheck } from '../../../shared/checks/judge.js';
import { type CheckRef, defineCheck } from '../../../shared/sdk/core.js';
import { asClause } from '../../../shared/words.js';
import type { RunCause } from '../run/kind.js';
import { alertSource, alertsWith } from '../runbook/alertmanager.js';
import { type ResolvedStep, type StepContext, StepError } from './context.js';
import type { StepOf } from './fields.js';

/** A silenced alert has not cleared, and neither has one whose Alertmanager does not answer. */
export const alertClears = defineCheck<{ labels: Record<string, string> }>(
  'alertClears',
  async ({ args }, { read }) => {
    const alerts = (await alertSource.read([ALERTS.name], read)).get(ALERTS.name) ?? { error: 'The cluster has none' };
    if ('error' in alerts)
      return { outcome: 'pending', message: `Alertmanager cannot be asked: ${asClause(alerts.error)}.` };
    return alertsWith(args.labels, alerts.firing).length > 0
      ? { outcome: 'pending', message: 'The alert is still firing.' }
      : { outcome: 'pass', message: 'The alert has cleared.' };
  },
);

/** A requested or scheduled run has no trigger to wait for. */
function checksOfTrigger({ alarm, labels }: Partial<RunCause> = {}): CheckRef[] {
  if (alarm) return [recoversCheck({ alarm })];
  return labels ? [alertClears({ args: { labels }, description: 'the alert has cleared' })] : [];
}

export async function resolveVerify(
  { checks, within = '5m' }: StepOf<'verify'>,
  context: StepContext,
): Promise<ResolvedStep> {
  const alarms = await context.readAlarms(alarmsIn(checks));
  for (const check of checks) {
    const objection = await objectionTo(check, alarms, context, context.clients.cloudWatch);
    if (objection) throw new StepError(objection.reason, objection.message);
  }
  const verify = checks.flatMap((check) =>
    check.triggerCleared ? checksOfTrigger(context.cause) : [recoversCheck(check)],
  );
  return { steps: verify.length > 0 ? [{ verify, within }] : [] };
}
