import { randomBytes } from 'node:crypto';
import { createSocket } from 'node:dgram';
import type { Fields } from './telemetry.js';

const PROTOCOL_HEADER = '{"format":"json","version":1}\n';

/** The trace that Lambda has begun for this invocation, if it is one of those sampled. */
function sampledTrace(): { trace_id: string; parent_id: string } | undefined {
  const header = new URLSearchParams(process.env._X_AMZN_TRACE_ID?.replaceAll(';', '&'));
  const [trace_id, parent_id] = [header.get('Root'), header.get('Parent')];
  return trace_id && parent_id && header.get('Sampled') === '1' ? { trace_id, parent_id } : undefined;
}

const epochSeconds = () => Date.now() / 1000;

/** A span that cannot be sent is lost, and fails no work. */
function senderTo(host: string, port: number): (span: object) => Promise<void> {
  const socket = createSocket('udp4').unref();
  const waiting = new Set<() => void>();
  socket.on('error', () => waiting.forEach((giveUp) => giveUp())); // one that cannot bind calls nobody back
  return (span) =>
    new Promise<void>((resolve) => {
      const done = () => resolve(void waiting.delete(done));
      waiting.add(done);
      socket.send(PROTOCOL_HEADER + JSON.stringify(span), port, host, done);
    }).catch(() => {});
}

/**
 * Sends spans to Lambda's X-Ray daemon, as subsegments of the invocation. X-Ray's own SDK gets only security fixes,
 * hooks every promise, and opens a socket for each span.
 */
export class Tracer {
  private readonly send?: (span: object) => Promise<void>;
  private readonly sending: Promise<void>[] = [];

  /** The daemon's address is `host:port`. With none, nothing is traced. */
  constructor(daemon: string | undefined) {
    const [, host, port] = /^([\w.-]+):(\d+)$/.exec(daemon ?? '') ?? [];
    if (host) this.send = senderTo(host, Number(port));
  }

  async span<T>(name: string, annotations: Fields, work: () => Promise<T>): Promise<T> {
    const trace = sampledTrace();
    if (!trace || !this.send) return work();
    const span = { type: 'subsegment', ...trace, id: randomBytes(8).toString('hex'), name, annotations };
    const start_time = epochSeconds();
    let fault = true;
    try {
      const result = await work();
      fault = false;
      return result;
    } finally {
      this.sending.push(this.send({ ...span, start_time, end_time: epochSeconds(), fault }));
    }
  }

  /** Lambda freezes the process when the handler returns, with whatever is still unsent. */
  async flush(): Promise<void> {
    await Promise.all(this.sending.splice(0));
  }
}
