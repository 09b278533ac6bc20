import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { type Duplex, pipeline, type Readable } from 'node:stream';
import { connect, createSecureContext, type SecureContext } from 'node:tls';
import * as z from 'zod';
import { sameJson } from '../../shared/collections.js';
import type { Reader } from '../../shared/engine/reconciler.js';
import { portForward } from '../../shared/kube/port-forward.js';
import { MIB } from '../../shared/kube/quantity.js';
import { SECOND } from '../../shared/time/duration.js';
import { type Names, PORTS } from './names.js';

// etcd's JSON gateway. It gives 64-bit numbers as text, and leaves out whatever is zero or false.

const CALL_TIMEOUT = 5 * SECOND;

export interface Credentials {
  ca: string;
  cert: string;
  key: string;
}

const number = z
  .string()
  .regex(/^\d{1,20}$/)
  .default('0');
const header = z.object({ cluster_id: number, member_id: number, revision: number });

const statusSchema = z.object({
  header,
  version: z.string().max(40),
  leader: number,
  raftAppliedIndex: number.transform(Number),
  errors: z.array(z.string().max(300)).default([]),
});

const membersSchema = z.object({
  header,
  members: z
    .array(
      z.object({
        ID: number,
        /** It has none until it has started. */
        name: z.string().max(100).default(''),
        peerURLs: z.array(z.string().max(300)),
        isLearner: z.boolean().default(false),
      }),
    )
    .max(32),
});

const failureSchema = z.object({ message: z.string() });
const pieceSchema = z.object({ result: z.object({ blob: z.string().default('') }) });

export type Status = z.infer<typeof statusSchema>;
export type Membership = z.infer<typeof membersSchema>;
export type Change =
  | { path: 'cluster/member/add'; input: { peerURLs: string[]; isLearner: true } }
  | { path: 'cluster/member/promote' | 'cluster/member/remove'; input: { ID: string } }
  | { path: 'maintenance/transfer-leadership'; input: { targetID: string } };

/** etcd has answered, and said no. */
export class EtcdRefusal extends Error {
  override name = 'EtcdRefusal';
}

/** The pod is a tenant's, so it may send anything. */
async function* messagesIn(response: Readable): AsyncGenerator<unknown> {
  let rest = '';
  for await (const text of response.setEncoding('utf8') as AsyncIterable<string>) {
    const lines = (rest + text).split('\n');
    rest = lines.pop() ?? '';
    if (rest.length > MIB) throw new Error('Its answer is too long');
    for (const line of lines) if (line) yield parsed(line);
  }
  if (rest) yield parsed(rest);
}

function parsed(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    throw new Error(`It says: ${line.slice(0, 200)}`);
  }
}

async function exchange(socket: Duplex, path: string, body: string | Iterable<Buffer> | AsyncIterable<Buffer>) {
  const outgoing = request({ method: 'POST', path, createConnection: () => socket });
  // With the wish to close, a long answer would race the end of the tunnel.
  outgoing.setHeader('connection', 'keep-alive');
  if (typeof body === 'string') outgoing.end(body);
  else pipeline(body, outgoing, () => {}); // a failure reaches the request
  const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
  outgoing.on('error', (error) => response.destroy(error));
  return response;
}

/** It reads to the end, or the connection would be closed. */
async function answerIn(response: IncomingMessage): Promise<unknown> {
  let answer: unknown;
  for await (const message of messagesIn(response)) {
    if (response.statusCode !== 200)
      throw new EtcdRefusal(
        failureSchema.safeParse(message).data?.message.slice(0, 200) ?? `status ${response.statusCode}`,
      );
    answer ??= message;
  }
  if (answer === undefined) throw new Error('Its answer is empty');
  return answer;
}

type Post = (path: string, input: object) => Promise<IncomingMessage>;

let latest: { credentials: Credentials; context: SecureContext } | undefined;

/** Parsing them costs as much as a handshake, and a reconcile makes a new client after each step. */
function contextOf(credentials: Credentials): SecureContext {
  if (!latest || !sameJson(latest.credentials, credentials))
    latest = { credentials, context: createSecureContext(credentials) };
  return latest.context;
}

/** The API server's proxy would show no client certificate, so each call is a port-forward with TLS inside. */
export class EtcdClient {
  constructor(
    private readonly send: Reader['fetch'],
    private readonly names: Names,
    private readonly credentials: Credentials,
  ) {}

  async status(ordinal: number): Promise<Status> {
    return statusSchema.parse(await this.call(ordinal, 'maintenance/status', {}));
  }

  /** The read goes through the quorum. So it proves that there is one, and that this member's list is not behind. */
  async membership(ordinal: number): Promise<Membership> {
    const path = 'cluster/member/list';
    const list = await this.tunnel(ordinal, path, CALL_TIMEOUT, async (post) => {
      await answerIn(await post('kv/range', { key: btoa('health'), count_only: true }));
      return answerIn(await post(path, {}));
    });
    return membersSchema.parse(list);
  }

  async change(leader: number, { path, input }: Change): Promise<void> {
    await this.call(leader, path, input, answerIn, 10 * SECOND);
  }

  /** A member gives one without a quorum too. */
  async snapshot(
    ordinal: number,
    keep: (bytes: AsyncIterable<Buffer>) => Promise<void>,
    timeout: number,
  ): Promise<void> {
    async function* bytesIn(response: IncomingMessage) {
      if (response.statusCode !== 200) await answerIn(response);
      for await (const message of messagesIn(response)) {
        const { data } = pieceSchema.safeParse(message);
        if (!data) throw new Error(`It says: ${JSON.stringify(message).slice(0, 200)}`);
        yield Buffer.from(data.result.blob, 'base64');
      }
    }
    await this.call(ordinal, 'maintenance/snapshot', {}, (response) => keep(bytesIn(response)), timeout);
  }

  /** To the pod that waits for a snapshot to restore. */
  async deliver(bytes: AsyncIterable<Buffer>, timeout: number): Promise<void> {
    const pod = { namespace: this.names.namespace, name: this.names.restorePod };
    await this.send(
      portForward(pod, { port: PORTS.restore, timeout }, async (stream) =>
        answerIn(await exchange(stream, '/', bytes)),
      ),
    );
  }

  private call(
    ordinal: number,
    path: string,
    input: object,
    read = answerIn,
    timeout = CALL_TIMEOUT,
  ): Promise<unknown> {
    return this.tunnel(ordinal, path, timeout, async (post) => read(await post(path, input)));
  }

  private tunnel(ordinal: number, purpose: string, timeout: number, use: (post: Post) => Promise<unknown>) {
    const { namespace, pod, serviceHost } = this.names;
    const forward = portForward({ namespace, name: pod(ordinal) }, { port: PORTS.client, timeout }, async (socket) => {
      const secured = connect({ socket, servername: serviceHost, secureContext: contextOf(this.credentials) });
      secured.on('error', () => {}); // between two requests, neither listens
      return use((path, input) => exchange(secured, `/v3/${path}`, JSON.stringify(input)));
    });
    // The API server's audit log then shows what the tunnel was for.
    return this.send<unknown>({ ...forward, headers: { 'user-agent': `outrigger-etcd/${purpose}` } });
  }
}
