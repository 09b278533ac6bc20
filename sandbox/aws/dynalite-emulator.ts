import { EventEmitter } from 'node:events';
import dynalite from 'dynalite';
import type { Incoming, Reply } from '../host/network.js';
import { callJson, ownAuthorization } from './service.js';

/** It only wants to see a signature. Checking one is the gateway's work. */
const SIGNED = { authorization: ownAuthorization('dynamodb'), 'x-amz-date': '20000101T000000Z' };

/** dynalite, since moto lets two callers win one conditional write. It is called with no socket, which would cost more than its work. */
export class Dynalite {
  private readonly server = dynalite({ createTableMs: 0 });

  forward({ method, headers, body }: Omit<Incoming, 'url'>): Promise<Reply> {
    return new Promise((resolve) => {
      const request = Object.assign(new EventEmitter(), { method, headers: { ...headers, ...SIGNED }, url: '/' });
      const replyHeaders: Record<string, string> = {};
      const response = {
        statusCode: 200,
        setHeader: (name: string, value: string | number) => (replyHeaders[name.toLowerCase()] = String(value)),
        end: (text = '') => resolve({ status: response.statusCode, headers: replyHeaders, body: Buffer.from(text) }),
      };
      this.server.emit('request', request, response);
      request.emit('data', body);
      request.emit('end');
    });
  }

  readonly call = <Output>(operation: string, input: object): Promise<Output> =>
    callJson((sent) => this.forward(sent), 'dynamodb', `DynamoDB_20120810.${operation}`, input);
}
