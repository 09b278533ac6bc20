import { describeRefusal, isFinalRefusal } from '../../../shared/aws/errors.js';
import { KubeError } from '../../../shared/kube/errors.js';
import { MINUTE, SECOND } from '../../../shared/time/duration.js';
import type { ObjectResult } from './report.js';
import type { AnyObject } from './shapes.js';
import { tierNamed } from './tiers.js';

/** An object cannot be restored yet. It is retried until the retry timeout, and then fails with this message. */
export class RetryableError extends Error {
  override name = 'Setback';

  constructor(
    message: string,
    readonly timeout = 5 * MINUTE,
    /** The tier at whose end to try again, if that is later than its own. */
    readonly tier = 0,
  ) {
    super(message);
  }
}

const WEBHOOK = /failed calling webhook|conversion webhook/;
/** A CRD that is not served yet, a race, load, and a quota that has not been counted. */
const isPassing = ({ status, message }: KubeError): boolean =>
  [404, 409, 429].includes(status) || status >= 500 || message.includes('status unknown for quota');

/** A server may quote what it was sent. */
function withoutSecrets(message: string, { kind, data = {} }: AnyObject): string {
  const values =
    kind === 'Secret' ? Object.values(data).flatMap((value) => [value, Buffer.from(value, 'base64').toString()]) : [];
  return values.filter(({ length }) => length > 3).reduce((text, value) => text.replaceAll(value, '…'), message);
}

/** What an error means for its object. One that is about the cluster or the account as a whole is thrown on. */
export function judgeError(error: unknown, object: AnyObject): ObjectResult | RetryableError {
  if (error instanceof RetryableError) return error;
  if (isFinalRefusal(error, 'IncorrectState')) return { result: 'fail', remark: describeRefusal(error) };
  if (!(error instanceof KubeError) || error.status === 401) throw error;
  const message = withoutSecrets(error.message, object).slice(0, 500);
  if (WEBHOOK.test(message))
    return new RetryableError(
      `fix or delete the webhook, and restore again: ${message}`,
      5 * MINUTE,
      tierNamed('retries'),
    );
  return isPassing(error) ? new RetryableError(message, 20 * SECOND) : { result: 'fail', remark: message };
}
