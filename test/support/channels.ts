import { createHmac, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as textOf } from 'node:stream/consumers';
import * as z from 'zod';

// Stand-ins for Slack, Teams, PagerDuty and a webhook's receiver, written from each service's reference.

const someText = z.string().min(1);
const inline = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('text'), text: someText, style: z.strictObject({ bold: z.boolean() }).optional() }),
  z.strictObject({ type: z.literal('link'), url: z.url(), text: z.string().optional() }),
]);
const richText = z.strictObject({
  type: z.literal('rich_text'),
  elements: z.array(
    z.strictObject({ type: z.enum(['rich_text_section', 'rich_text_preformatted']), elements: z.array(inline).min(1) }),
  ),
});
const SLACK = z.strictObject({
  text: someText.max(40_000),
  mrkdwn: z.boolean().optional(),
  unfurl_links: z.boolean().optional(),
  unfurl_media: z.boolean().optional(),
  blocks: z
    .array(richText)
    .max(50)
    .refine((blocks) => JSON.stringify(blocks).length <= 13_200, 'msg_blocks_too_long'),
});

const textRun = z.strictObject({
  type: z.literal('TextRun'),
  text: someText,
  weight: z.enum(['Default', 'Lighter', 'Bolder']).optional(),
  size: z.enum(['Default', 'Small', 'Medium', 'Large', 'ExtraLarge']).optional(),
  color: z.enum(['Default', 'Accent', 'Good', 'Warning', 'Attention']).optional(),
  fontType: z.enum(['Default', 'Monospace']).optional(),
  selectAction: z.strictObject({ type: z.literal('Action.OpenUrl'), url: z.url() }).optional(),
});
const card = z.strictObject({
  $schema: z.url(),
  type: z.literal('AdaptiveCard'),
  version: z.enum(['1.2', '1.3', '1.4', '1.5']),
  msteams: z.strictObject({ width: z.literal('Full') }).optional(),
  body: z.array(
    z.strictObject({
      type: z.literal('RichTextBlock'),
      spacing: z.enum(['None', 'Small', 'Default', 'Medium', 'Large']).optional(),
      inlines: z.array(textRun),
    }),
  ),
});
const TEAMS = z.strictObject({
  type: z.literal('message'),
  attachments: z.array(
    z.strictObject({
      contentType: z.literal('application/vnd.microsoft.card.adaptive'),
      contentUrl: z.null(),
      content: card,
    }),
  ),
});

const address = { routing_key: z.string().length(32), dedup_key: someText.max(255) };
const PAGER_DUTY = z.discriminatedUnion('event_action', [
  z.strictObject({ event_action: z.enum(['acknowledge', 'resolve']), ...address }),
  z.strictObject({
    event_action: z.literal('trigger'),
    ...address,
    client: z.string().optional(),
    links: z.array(z.strictObject({ href: z.url(), text: z.string().optional() })).optional(),
    payload: z.strictObject({
      summary: someText.max(1024),
      source: someText,
      severity: z.enum(['critical', 'error', 'warning', 'info']),
      timestamp: z.iso.datetime().optional(),
      component: z.string().optional(),
      group: z.string().optional(),
      class: z.string().optional(),
      custom_details: z.looseObject({}).optional(),
    }),
  }),
]);

const WEBHOOK = z.strictObject({
  type: z.string().regex(/^\w+(\.\w+)+$/),
  timestamp: z.iso.datetime(),
  data: z.looseObject({}),
});

const SERVICES = {
  slack: { schema: SLACK, maxBytes: 1_000_000, accepted: [200, 'ok'] },
  teams: { schema: TEAMS, maxBytes: 28_000, accepted: [202, ''] },
  pagerDuty: { schema: PAGER_DUTY, maxBytes: 512_000, accepted: [202, '{"status":"success"}'] },
  webhook: { schema: WEBHOOK, maxBytes: 1_000_000, accepted: [204, ''] },
};

/** Every string that a reader sees in a chat message, one on each line. */
export const wordsIn = (value) =>
  typeof value === 'object' && value
    ? Object.entries(value)
        .map(([key, part]) => (['text', 'url'].includes(key) ? part : wordsIn(part)))
        .filter(Boolean)
        .join('\n')
    : '';

export class Channels {
  /** The bodies that each service has accepted. */
  got = { slack: [], teams: [], pagerDuty: [], webhook: [] };
  /** What was refused for its form. Tests expect none. */
  invalid = [];
  /** PagerDuty's alerts, in the order in which they were opened. */
  incidents = [];
  /** By service, what to answer before it works again: each is [status, body, headers]. */
  answers = { slack: [], teams: [], pagerDuty: [], webhook: [] };
  requests = 0;
  routingKey = randomBytes(16).toString('hex');
  signingKey = randomBytes(32);
  token = randomBytes(12).toString('hex');

  static async start() {
    const channels = new Channels();
    channels.server = createServer(async (request, response) => {
      const [status, body, headers] = channels.answer(request, await textOf(request));
      response.writeHead(status, headers).end(body);
    });
    await once(channels.server.listen(0, '127.0.0.1'), 'listening');
    return channels;
  }

  stop() {
    this.server.close().closeAllConnections();
  }

  urlOf(service) {
    return `http://127.0.0.1:${this.server.address().port}/${service}/${this.token}`;
  }

  /** What a service's secret holds. */
  secretOf(service) {
    const url = this.urlOf(service);
    if (service === 'pagerDuty') return JSON.stringify({ routingKey: this.routingKey, url });
    if (service === 'webhook')
      return JSON.stringify({ url, signingSecret: `whsec_${this.signingKey.toString('base64')}` });
    return url;
  }

  answer({ method, url, headers }, text) {
    this.requests += 1;
    const [, service, token] = url.split('/');
    if (method !== 'POST' || !SERVICES[service] || token !== this.token) return [404, 'no_service'];
    if (this.answers[service].length > 0) return this.answers[service].shift();

    const { schema, maxBytes, accepted } = SERVICES[service];
    const { data, error } = schema.safeParse(JSON.parse(text));
    const fault =
      error?.message ||
      (headers['content-type'] !== 'application/json' && 'It is not declared as JSON.') ||
      (Buffer.byteLength(text) > maxBytes && 'It is too large.') ||
      (service === 'webhook' && !this.isSigned(headers, text) && 'Its signature is wrong.');
    if (fault) return (this.invalid.push(`${service}: ${fault}`), [400, 'invalid_payload']);
    this.got[service].push(data);
    if (service === 'pagerDuty') this.page(data);
    return accepted;
  }

  isSigned({ 'webhook-id': id, 'webhook-timestamp': time, 'webhook-signature': given }, text) {
    const signature = createHmac('sha256', this.signingKey).update([id, time, text].join('.')).digest('base64');
    return /^[^.]+$/.test(id) && /^\d{10}$/.test(time) && given.split(' ').includes(`v1,${signature}`);
  }

  /** A trigger joins the open alert with its key. A resolve needs the same routing key, and is otherwise dropped. */
  page({ event_action: action, routing_key: routingKey, dedup_key: key, payload, links }) {
    if (routingKey !== this.routingKey) return;
    const open = this.incidents.find((each) => each.key === key && each.status === 'triggered');
    if (action === 'trigger' && !open) this.incidents.push({ key, status: 'triggered', ...payload, links });
    if (action === 'resolve' && open) open.status = 'resolved';
  }
}
