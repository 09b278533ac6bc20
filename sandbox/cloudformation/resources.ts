import { UserError } from '../../shared/errors.js';
import type { Environment } from '../aws/account.js';

export type Attributes = Record<string, string> & { Ref: string };

export interface Deployed<Properties = object> {
  stack: string;
  environment: Environment;
  logicalId: string;
  type: string;
  /** A physical name. A resource that is made again gets another. */
  name: string;
  properties: Properties;
  attributes: Attributes;
  deletionPolicy?: string;
}

export interface Provider<Properties = never> {
  /** Creates or updates. */
  put(
    resource: Omit<Deployed<Properties>, 'attributes'>,
    previous?: Deployed<Properties>,
  ): Attributes | Promise<Attributes>;
  remove?(resource: Deployed<Properties>): void | Promise<void>;
}

/** A create that failed, and that the rollback still has to delete. */
export class HalfCreated extends UserError {
  constructor(
    message: string,
    readonly attributes: Attributes,
  ) {
    super(message);
  }
}
