import type { Notification } from '../../aws/topic.js';
import { describeStep } from './plan.js';
import { approvalIdOf, type Run } from './run.js';

export function approvalNotification(cluster: string, objectKey: string, run: Run): Notification {
  const id = approvalIdOf(run);
  const lines = [
    `${objectKey}, in the cluster ${cluster}, has a plan that waits for approval.`,
    '',
    run.plan.message,
    ...run.plan.steps.map((step, index) => `  ${index + 1}. ${describeStep(step)}`),
    '',
    `To let it go on: outrigger approve ${id}`,
    `To refuse it:    outrigger reject ${id}`,
  ];
  return {
    subject: `Outrigger: plan ${id} in ${cluster} waits for approval`,
    text: lines.join('\n'),
    attributes: { type: 'ApprovalNeeded', cluster, object: objectKey, plan: id },
  };
}
