import * as z from 'zod';
import { jsonAs } from '../../shared/json.js';
import type { Route, Service } from '../../shared/notifications/routes.js';
import type { Clock } from '../../shared/time/clock.js';
import { HOUR, SECOND } from '../../shared/time/duration.js';
import type { Channel, Post } from './channels/channel.js';
import { pagerDuty } from './channels/pager-duty.js';
import { slack } from './channels/slack.js';
import { teams } from './channels/teams.js';
import { webhook } from './channels/webhook.js';
import type { Message } from './message.js';

// An address or a key must not reach a log or the table, so no error here quotes a secret or a free-form answer.

const CHANNELS: Record<Service, Channel> = { slack, teams, pagerDuty, webhook };
const TIMEOUT = 8 * SECOND;
const RETRY_AFTER = { assumed: 30 * SECOND, longest: HOUR };

export interface Failure {
  error: string;
  /** `refused` lasts until someone fixes the route. */
  kind: 'throttled' | 'unavailable' | 'refused';
  /** In milliseconds. */
  retryAfter?: number;
}

export type ReadSecret = (secretId: string) => Promise<string | undefined>;

/** The header has either seconds or a date. */
function retryAfterIn(headers: Headers, now: Date): number | undefined {
  const text = headers.get('retry-after') ?? '';
  const delay = /^\d+(\.\d+)?$/.test(text) ? Number(text) * SECOND : Date.parse(text) - now.getTime();
  return Number.isNaN(delay) ? undefined : Math.min(Math.max(delay, SECOND), RETRY_AFTER.longest);
}

async function post({ url, body, headers }: Post, channel: Channel, clock: Clock): Promise<Failure | undefined> {
  try {
    const response = await fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body,
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT),
    });
    const [{ status }, answer] = [response, await response.text()];
    if (response.ok && (channel.isAccepted?.(status, answer) ?? true)) return undefined;
    if (response.ok) return { kind: 'refused', error: `The address answered ${status}, but not as this service does.` };
    const error = `The channel answered ${status}${/^[a-z]+(_[a-z]+)+$/.test(answer) ? ` (${answer})` : ''}.`;
    const retryAfter = retryAfterIn(response.headers, clock());
    if (status === 429) return { kind: 'throttled', error, retryAfter: retryAfter ?? RETRY_AFTER.assumed };
    return status >= 500 || status === 408 ? { kind: 'unavailable', error, retryAfter } : { kind: 'refused', error };
  } catch (error) {
    const { name, cause } = error as Error & { cause?: { code?: string } };
    return { kind: 'unavailable', error: `The channel could not be reached (${cause?.code ?? name}).` };
  }
}

/** The secret is read for each message, so a corrected one takes effect at the next retry. */
async function credentialsOf({ secretId, service }: Route, readSecret: ReadSecret) {
  const { credentials, plainField, secretFormat } = CHANNELS[service];
  try {
    const text = (await readSecret(secretId))?.trim();
    const { data } = credentials.safeParse(jsonAs(z.looseObject({}), text) ?? { [plainField]: text });
    const failure: Failure = { kind: 'refused', error: `The secret ${secretId} must hold ${secretFormat}.` };
    return data ? { credentials: data } : { failure };
  } catch (error) {
    const { name } = error as Error;
    const isLasting = /NotFound|AccessDenied|InvalidRequest|Decryption/.test(name);
    const cause = `The secret ${secretId} could not be read (${name}).`;
    return { failure: { kind: isLasting ? 'refused' : 'unavailable', error: cause } satisfies Failure };
  }
}

/** Makes one attempt. Returns why it failed, if it did. */
export async function send(route: Route, message: Message, readSecret: ReadSecret, clock: Clock) {
  const { credentials, failure } = await credentialsOf(route, readSecret);
  if (failure) return failure;
  const channel = CHANNELS[route.service];
  for (const each of channel.postsFor(message, credentials, clock())) {
    const refusal = await post(each, channel, clock);
    if (refusal) return refusal;
  }
  return undefined;
}
