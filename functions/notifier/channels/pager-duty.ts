import * as z from 'zod';
import { oneLine } from '../../../shared/notifications/details.js';
import type { Message } from '../message.js';
import { defineChannel, sectionsOf, secureUrl } from './channel.js';

const EVENTS_API = 'https://events.pagerduty.com/v2/enqueue';
const MAX_SUMMARY = 1024;
const SEVERITIES = { page: 'critical', ticket: 'warning', notice: 'info' };

function triggerOf(message: Message) {
  const { title, alert, cluster, object, type, severity, at } = message;
  const sections = sectionsOf(message);
  return {
    event_action: 'trigger',
    client: 'Outrigger',
    payload: {
      summary: oneLine([title, alert?.summary].filter(Boolean).join(': '), MAX_SUMMARY),
      source: cluster ?? 'Outrigger',
      severity: SEVERITIES[severity],
      timestamp: new Date(at).toISOString(),
      component: object,
      class: type,
      custom_details: Object.fromEntries(sections.map(({ heading = 'Summary', lines }) => [heading, lines.join('\n')])),
    },
    links: sections
      .filter(({ style }) => style === 'link')
      .map(({ heading, lines }) => ({ href: lines[0], text: heading })),
  };
}

export const pagerDuty = defineChannel({
  credentials: z.object({ routingKey: z.string().regex(/^\w{32}$/), url: secureUrl.default(EVENTS_API) }),
  plainField: 'routingKey',
  secretFormat: 'an Events API v2 integration key of 32 characters, or {"routingKey": "…", "url": "https://…"}',
  postsFor(message, { routingKey, url }) {
    const events = [
      ...(message.state === 'firing' ? [triggerOf(message)] : []),
      ...(message.state === 'resolved' || message.test ? [{ event_action: 'resolve' }] : []),
    ];
    const address = { routing_key: routingKey, dedup_key: `outrigger-${message.key}` };
    return events.map((event) => ({ url, body: JSON.stringify({ ...address, ...event }) }));
  },
  isAccepted: (status) => status === 202,
});
