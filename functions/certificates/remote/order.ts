import type { Issuer } from '../issuer/kinds.js';
import type { TxtRecord } from './acme/route53.js';

// An issuer outside Outrigger takes an order through steps, each of which may be in another invocation.

/** How far an order has got. It is kept in the table. */
export interface OrderState {
  /** The ARN of Private CA's certificate, or the URL of ACME's order. */
  handle?: string;
  /** Stored before they are made. */
  records?: TxtRecord[];
  /** Route 53's ids for the changes that made them. */
  changes?: string[];
}

export interface OrderStep {
  issuer: Issuer;
  cluster: string;
  /** The same for each step of one order. */
  id: string;
  state: OrderState;
  /** In DER. */
  request: Buffer;
  dnsNames: string[];
  isCA: boolean;
  notAfter: Date;
  now: Date;
  /** Stores what must be known after a crash. */
  intend(state: OrderState): Promise<void>;
}

/** The certificate and those above it in PEM, or how long to wait, in milliseconds, and for what. */
export type OrderProgress = { chain: string } | { state: OrderState; wait: number; note: string };

export interface RemoteIssuer {
  advance(step: OrderStep): Promise<OrderProgress>;
}

export class IssuerError extends Error {
  override name = 'IssuerError';

  constructor(
    message: string,
    /** Whether this order is over. Otherwise it may go on. */
    readonly isFinal: boolean,
    /** From `Retry-After`, in milliseconds. */
    readonly retryAfter?: number,
  ) {
    super(message);
  }
}
