import { MINUTE } from '../../time/duration.js';
import type { Why } from '../findings.js';

/** Outlasts the pauses between a plan's invocations. That of a dead plan frees its targets by itself. */
const HELD_FOR = 20 * MINUTE;
const WAITS_FOR = 5 * MINUTE;

export interface Claim {
  targets: string[];
  urgency: 'normal' | 'containment';
  until: number;
  /** A containment that is not yet let in. Normal plans make way for it. */
  waiting?: boolean;
  /** A normal plan that only lets time pass. A containment need not wait for it. */
  resting?: boolean;
}

/** By the key of the resource whose plan it is. */
export type Claims = Record<string, Claim>;

export interface ClaimRequest extends Pick<Claim, 'targets' | 'urgency' | 'resting'> {
  holder: string;
  cap: number;
  isPressing?: boolean;
  /** The latest that it may last. */
  until?: number;
}

/** Whether a plan may disrupt its targets now, and the claims as they then stand. */
export function decideClaim(claims: Claims, request: ClaimRequest, now: Date): { claims: Claims; obstacle?: Why } {
  const { holder, targets, urgency, resting } = request;
  const others = Object.entries(claims).filter(([key, { until }]) => key !== holder && until > now.getTime());
  const mine = (claims[holder]?.until ?? 0) > now.getTime() ? claims[holder] : undefined;
  const obstacle = obstacleTo(request, others, mine !== undefined && !mine.waiting);
  if (obstacle && urgency === 'normal') return { claims: Object.fromEntries(others), obstacle };

  const lasts = obstacle ? WAITS_FOR : HELD_FOR;
  const isFresh = mine && mine.until - now.getTime() > lasts * 0.8 && Boolean(mine.waiting) === Boolean(obstacle);
  const until = Math.min(isFresh ? mine.until : now.getTime() + lasts, request.until ?? Infinity);
  return {
    claims: {
      ...Object.fromEntries(others),
      [holder]: { targets, urgency, until, ...(obstacle && { waiting: true }), ...(resting && { resting }) },
    },
    obstacle,
  };
}

function obstacleTo(
  { targets, urgency, cap, isPressing = urgency === 'containment' }: ClaimRequest,
  others: [string, Claim][],
  holds: boolean,
): Why | undefined {
  const sharedWith = ([, claim]: [string, Claim]) => claim.targets.find((target) => targets.includes(target));
  const running = others.filter(([, { waiting, resting }]) => !waiting && !(resting && isPressing));
  const urgent = others.filter(([, { waiting }]) => waiting);

  const isInTheWay = urgent.some(sharedWith) || (urgent.length > 0 && running.length + urgent.length >= cap);
  if (urgency === 'normal' && isInTheWay) return { reason: 'Yielded', message: 'It makes way for a containment.' };
  const rival = running.find(sharedWith);
  if (rival)
    return { reason: 'TargetBusy', message: `It waits while another plan is at work on ${sharedWith(rival)}.` };
  if (!holds && running.length >= cap) {
    return { reason: 'CapReached', message: `It waits its turn: the cluster allows ${cap} at a time.` };
  }
  return undefined;
}
