import { type Finding, pending } from '../../../../shared/engine/findings.js';
import { timestamp } from '../../../../shared/time/clock.js';
import type { Remote } from '../../issuer/signer.js';
import { keyIn } from '../secret.js';
import { type CertificateInput, type CertificateStep, type Move, occasionOf } from '../state.js';
import { keyIdOf, orderDigestOf } from './order.js';

const ISSUED = 'Issued';

export interface Pursuit {
  step?: Omit<CertificateStep, 'target'>;
  /** Why the certificate that is needed has not come. */
  finding?: Finding;
  wakeAt?: Date;
}

export const CLOSE_ORDER = {
  action: 'closeOrder',
  reason: 'OrderClosed',
  message: "Removed the order's key and its DNS records.",
  isCompensating: true,
  continues: true,
} as const;

/** How a move is made: at once, by the next step of an order, or not before some time. */
export function pursue(
  move: Move | undefined,
  remote: Remote | undefined,
  hasValid: boolean,
  input: CertificateInput,
): Pursuit {
  const { resource, observed, memo: { order, setback } = {}, now } = input;
  const needsIssue = move?.action === 'issue';
  const trouble =
    needsIssue && setback ? pending(ISSUED, { reason: setback.reason, message: setback.message }) : undefined;
  if (order) {
    const key = keyIn(observed.nextKey);
    const isWanted = needsIssue && remote && order.digest === orderDigestOf(resource, remote);
    if (order.isOver || !isWanted || !key || keyIdOf(key) !== order.keyId)
      return { step: CLOSE_ORDER, finding: trouble };
  }
  if (!needsIssue) return { step: move };

  const retryAt = Math.max(setback?.notBefore ?? 0, setback?.occasion === occasionOf(input) ? setback.retryAt : 0);
  if (trouble && retryAt > now.getTime()) {
    const message = `${trouble.message} The next try is at ${timestamp(new Date(retryAt))}.`;
    return { finding: { ...trouble, message }, wakeAt: new Date(retryAt) };
  }
  if (!remote) return { step: { ...move, continues: true } };

  const { until = 0, note = 'It is being ordered.' } = order?.wait ?? {};
  const finding = trouble ?? (hasValid ? undefined : pending(ISSUED, { reason: 'Ordering', message: note }));
  if (until > now.getTime()) return { finding, wakeAt: new Date(until) };
  const step = order
    ? {
        action: 'advanceOrder' as const,
        reason: 'OrderAdvanced',
        message: `Took the next step of the order at ${remote.id}.`,
      }
    : {
        action: 'beginOrder' as const,
        reason: 'Ordering',
        message: move.message.replace(/was issued\.$/, 'is ordered.').replace(/^Renewed/, 'Renewing'),
      };
  return { finding, step: { ...step, isDue: move.isDue, continues: true } };
}
