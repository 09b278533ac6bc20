import { createHmac } from 'node:crypto';
import * as z from 'zod';
import { SECOND } from '../../../shared/time/duration.js';
import { defineChannel, secureUrl } from './channel.js';

// The signature follows the Standard Webhooks specification, so a receiver can check it with a library.

const SECRET_PREFIX = 'whsec_';

export const webhook = defineChannel({
  // The key has at least 24 bytes.
  credentials: z.object({ url: secureUrl, signingSecret: z.string().regex(/^whsec_[A-Za-z0-9+/]{32,}={0,2}$/) }),
  plainField: 'url',
  secretFormat:
    '{"url": "https://…", "signingSecret": "whsec_…"}, with at least 24 random bytes in base64 after whsec_',
  postsFor({ id, key, at, ...message }, { url, signingSecret }, now) {
    const data = { ...message, test: undefined, wasFiring: undefined, incident: key === id ? undefined : key };
    const body = JSON.stringify({ type: `outrigger.${message.state}`, timestamp: new Date(at).toISOString(), data });
    const [messageId, sentAt] = [`${id}-${at}`, String(Math.floor(now.getTime() / SECOND))];
    const signature = createHmac('sha256', Buffer.from(signingSecret.slice(SECRET_PREFIX.length), 'base64'))
      .update(`${messageId}.${sentAt}.${body}`)
      .digest('base64');
    const headers = { 'webhook-id': messageId, 'webhook-timestamp': sentAt, 'webhook-signature': `v1,${signature}` };
    return [{ url, body, headers }];
  },
});
