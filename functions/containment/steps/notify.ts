import type { Notification } from '../../../shared/aws/topic.js';
import { messageOf } from '../../../shared/errors.js';
import { keyOf } from '../../../shared/kube/objects.js';
import type { CausingAlert } from '../../../shared/notifications/details.js';
import { filled } from '../../../shared/references.js';
import { defineAction, type PlanStep, StepRefused, type Target } from '../../../shared/sdk/core.js';
import { asClause } from '../../../shared/words.js';
import { causingAlertOf } from '../run/kind.js';
import type { StepOf } from './fields.js';
import type { ResolvedStep, StepContext } from './context.js';

export function resolveNotify(
  { message }: StepOf<'notify'>,
  { run, values, cause }: StepContext,
  stepId: string,
): ResolvedStep {
  const text = filled(message, values);
  return {
    steps: [
      notify({
        target: run,
        args: { text, occasion: stepId, alert: causingAlertOf(cause) },
        description: `Notify: ${asClause(text)}`,
        optional: true,
        shared: true,
      }),
    ],
  };
}

/** Tells the recipient which steps had nothing to do, since the notification's text was written in advance. */
export function withIdleSteps(step: PlanStep, idle: string[]): PlanStep {
  if (!('action' in step) || step.action !== 'notify' || idle.length === 0) return step;
  const args = step.args as { text: string };
  return { ...step, args: { ...args, text: `${args.text}\n\nNot every step was needed. ${idle.join(' ')}` } };
}

export function notificationAbout(run: Target, cluster: string, text: string, alert?: CausingAlert): Notification {
  const { namespace = '', name } = run;
  const place = `-n ${namespace} --cluster ${cluster}`;
  return {
    subject: `Outrigger: ${namespace}/${name} in ${cluster}`,
    text: [text, alert?.summary, alert?.url, `outrigger describe orun/${name} ${place}`].filter(Boolean).join('\n\n'),
    attributes: { type: 'Runbook', cluster, namespace, object: keyOf(run) },
    details: {
      summary: text,
      alert,
      remedy: `Once the fix is in Git, release any holds that the run still has with "outrigger resolve ${name} ${place}".`,
    },
  };
}

export const notify = defineAction<{ text: string; occasion: string; alert?: CausingAlert }>({
  name: 'notify',
  impact: 'routine',
  claimsEarlierChanges: true,
  // SNS cannot report what it has sent, so after a crash a notification is sent again.
  read: () => Promise.resolve({ value: 'unsent' }),
  isDone: () => false,
  diff: () => ({}),
  async apply({ target, args }, { write }) {
    await write
      .notify(notificationAbout(target, write.cluster.alias, args.text, args.alert))
      .catch((error: unknown) => {
        // Refuse instead of retrying, so that later steps do not wait for SNS.
        throw new StepRefused(messageOf(error));
      });
    return 'sent';
  },
});
