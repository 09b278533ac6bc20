import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { type IncomingMessage, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { UserError } from '../shared/errors.js';
import { KubeClient } from '../shared/kube/client.js';
import type { Request } from '../shared/kube/connection.js';
import { KubeError } from '../shared/kube/errors.js';

async function send<T>(socketPath: string, { method, path, query = {}, headers, body }: Request): Promise<T> {
  const given = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []].flat().map((each): [string, string] => [name, each]),
  );
  const sent = request({
    ...{ socketPath, method, path: `${path}?${new URLSearchParams(given).toString()}` },
    headers: { host: 'localhost', 'content-type': 'application/json', ...headers },
  });
  const content = body === undefined ? '' : JSON.stringify(body);
  sent.setHeader('content-length', Buffer.byteLength(content)).end(content);
  const [response] = (await once(sent, 'response')) as [IncomingMessage];
  const [status = 500, answer] = [response.statusCode, await text(response)];
  if (status < 300) return JSON.parse(answer) as T;
  const message = answer.startsWith('{') ? (JSON.parse(answer) as { message: string }).message : answer.trim();
  throw new KubeError(status, message || 'The API server does not answer');
}

/** Runs `work` with the user's own rights, however they sign in. The socket is in a folder that only they can enter. */
export async function throughKubectl<T>(
  { context, outlastsCtrlC }: { context?: string; outlastsCtrlC?: boolean },
  work: (kube: KubeClient) => Promise<T>,
): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'outrigger-'));
  const socket = join(folder, 'proxy');
  const flags = [...(context ? [`--context=${context}`] : []), `--unix-socket=${socket}`];
  const proxy = spawn('kubectl', ['proxy', ...flags], { detached: outlastsCtrlC });
  process.once('exit', () => proxy.kill());
  const complaint = text(proxy.stderr);
  try {
    await new Promise((resolve, reject) => {
      proxy.stdout.once('data', resolve);
      proxy.once('error', () => reject(new UserError('This needs kubectl, which is not on the PATH.')));
      proxy.once('exit', () => void complaint.then((words) => reject(new UserError(words.trim()))));
    });
    return await work(new KubeClient({ json: (each) => send(socket, each) }));
  } finally {
    proxy.kill();
    await rm(folder, { recursive: true, force: true });
  }
}
