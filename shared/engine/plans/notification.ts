import type { Notification } from '../../aws/topic.js';
import { CONTAINMENT_WAITS, problemKeyOf } from '../../health/alerts.js';
import { diffLines } from '../actions/diff.js';
import type { Journal } from '../journal.js';
import { previewOf } from './preview.js';
import { approvalIdOf, type Run } from './run.js';

export function approvalNotification(cluster: string, { key, state }: Journal, run: Run): Notification {
  const id = approvalIdOf(run);
  const { steps, warnings, onReject } = previewOf(run);
  const { alert, plan } = run;
  const isPage = plan.urgency === 'containment';
  const headline = `${key}, in the cluster ${cluster}, has a plan that waits for approval.`;
  const changes = steps.flatMap((step, index) => [
    `${index + 1}. ${step.description}${index < run.position ? ' (done)' : ''}`,
    ...diffLines(step).map((line) => `     ${line}`),
  ]);
  const [approve, reject] = [`outrigger approve ${id}`, `outrigger reject ${id}`];
  const lines = [
    headline,
    '',
    plan.message,
    ...(alert?.summary ? [`The alert says: ${alert.summary}`] : []),
    ...(alert?.url ? [`Its runbook: ${alert.url}`] : []),
    ...changes.map((line) => `  ${line}`),
    ...warnings.map((warning) => `Warning: ${warning}`),
    `If you reject it: ${onReject}`,
    '',
    `To let it go on: ${approve}`,
    `To refuse it:    ${reject}`,
  ];
  return {
    subject: `Outrigger: plan ${id} in ${cluster} waits for approval`,
    text: lines.join('\n'),
    attributes: { type: 'ApprovalNeeded', cluster, object: key, plan: id, ...(isPage && { severity: 'page' }) },
    details: {
      summary: [headline, plan.message, `If you reject it: ${onReject}`].join('\n'),
      alert,
      changes,
      warnings,
      commands: [approve, reject],
      remedy: 'Read the steps and their diffs. Then approve or reject the plan, with an IAM identity that may approve.',
      incident: isPage ? problemKeyOf(CONTAINMENT_WAITS, key, state) : undefined,
    },
  };
}
