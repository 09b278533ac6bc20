// The watcher's memory with 10,000 resources and through 100,000 changes, against an empty Node's. Linux only.
// The bundle runs with its pod's flags. The API server and the bus are scripted, so that the changes come quickly.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { catalog } from '../dist/functions/catalog.js';
import { NODE_FLAGS } from '../dist/functions/watcher/definition.js';
import { loopbackPair } from '../dist/sandbox/host/loopback-pair.js';
import { listen } from '../dist/sandbox/host/network.js';
import { waitFor } from '../dist/sandbox/host/wait.js';
import { typesOf } from '../dist/shared/engine/definition.js';
import { judge } from './support.mjs';

const [RESOURCES, ROUNDS, BURST] = [10_000, 10, 1000];
const types = typesOf(catalog);
const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': 'x'.repeat(500) };
let [version, delivered, stream] = [0, 0, undefined];

const objectOf = (index, generation) => ({
  metadata: {
    namespace: `team-${index % 100}`,
    name: `service-${index}`,
    uid: `uid-${index}`,
    generation,
    resourceVersion: String(++version),
    annotations,
  },
});

const pair = loopbackPair();
const apiServer = createTlsServer(pair, (request, response) => {
  const { pathname, searchParams } = new URL(request.url, 'https://localhost');
  const count = pathname.endsWith('/certificates') ? RESOURCES : 0;
  if (searchParams.has('watch')) {
    response.flushHeaders();
    if (count > 0) stream = response;
    return;
  }
  const from = Number(searchParams.get('continue'));
  const to = Math.min(count, from + Number(searchParams.get('limit')));
  const items = Array.from({ length: to - from }, (_, index) => objectOf(from + index, 1));
  response.end(
    JSON.stringify({ items, metadata: { resourceVersion: '1', continue: to < count ? String(to) : undefined } }),
  );
});
const bus = createServer(async (request, response) => {
  const { Entries } = await json(request);
  delivered += Entries.filter(({ DetailType }) => DetailType === 'Object Changed').length;
  response.end(JSON.stringify({ FailedEntryCount: 0, Entries: Entries.map(() => ({ EventId: '1' })) }));
});

const folder = mkdtempSync(join(tmpdir(), 'outrigger-bench-'));
const files = {
  'ca.crt': pair.cert,
  token: 'none',
  'watcher.cjs': gunzipSync(readFileSync('dist/bundles/watcher.cjs.gz')),
};
for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
const env = {
  OUTRIGGER_WATCHER: JSON.stringify({ cluster: 'bench', bus: 'bench', types }),
  KUBERNETES_SERVICE_HOST: '127.0.0.1',
  KUBERNETES_SERVICE_PORT: await listen(apiServer),
  SERVICE_ACCOUNT_FOLDER: folder,
  POD_IP: '127.0.0.1',
  HEALTH_PORT: 0,
  AWS_ENDPOINT_URL: `http://127.0.0.1:${await listen(bus)}`,
  AWS_REGION: 'us-east-1',
  AWS_ACCESS_KEY_ID: 'none',
  AWS_SECRET_ACCESS_KEY: 'none',
  AWS_EC2_METADATA_DISABLED: 'true',
};
const start = (...args) => spawn(process.execPath, args, { env, stdio: 'ignore' });
const [empty, watcher] = [start('-e', 'setTimeout(() => {}, 1e6)'), start(...NODE_FLAGS, join(folder, 'watcher.cjs'))];
const residentMiB = ({ pid }) => Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;

try {
  const sizes = [];
  for (let round = 0; round <= ROUNDS; round++) {
    for (let sent = 0; round > 0 && sent < RESOURCES; sent += BURST) {
      for (let index = sent; index < sent + BURST; index++)
        stream.write(`${JSON.stringify({ type: 'MODIFIED', object: objectOf(index, round + 1) })}\n`);
      await waitFor('the changes', () => delivered >= round * RESOURCES + sent + BURST, 60);
    }
    await waitFor('the list', () => stream && delivered >= RESOURCES, 60);
    await sleep(500);
    sizes.push(residentMiB(watcher));
  }
  console.log(
    `An empty Node has ${Math.round(residentMiB(empty))} MiB. By 10,000 changes: ${sizes.map(Math.round).join(', ')} MiB.`,
  );
  judge('With 10,000 resources, over an empty Node', sizes[0] / residentMiB(empty), 2);
  judge('At its most, over an empty Node', Math.max(...sizes) / residentMiB(empty), 2);
  judge('After 100,000 changes, over after 20,000', sizes.at(-1) / sizes[2], 1.1);
} finally {
  await Promise.all([empty, watcher].map((child) => (child.kill('SIGKILL'), once(child, 'exit'))));
  for (const server of [apiServer, bus]) server.close().closeAllConnections();
  rmSync(folder, { recursive: true });
}
