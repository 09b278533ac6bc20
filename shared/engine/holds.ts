import type { Notification } from '../aws/topic.js';
import type { ObjectState } from '../store/records.js';

const MOST_SHOWN = 50;

export const holdsAfter = (
  before: ObjectState['holds'],
  descriptions: string[] = [],
  now: Date,
): ObjectState['holds'] =>
  descriptions.length > 0
    ? { descriptions: descriptions.slice(0, MOST_SHOWN), since: before?.since ?? now.getTime() }
    : undefined;

export const holdsLeftNotification = (cluster: string, object: string, descriptions: string[]): Notification => ({
  subject: `Outrigger: HoldsLeft: ${object} in ${cluster}`,
  text: [
    `${object}, in the cluster ${cluster}, has been deleted. Outrigger no longer looks after what it left:`,
    ...descriptions.map((description) => `  ${description}`),
  ].join('\n'),
  attributes: { type: 'HoldsLeft', cluster, object },
  details: {
    remedy: 'End each hold by hand. For example, resume the Deployment, delete the isolated pod, or uncordon the node.',
  },
});
