// Whether clusters that hang delay the others: 100 are registered, and then 10 stop answering.
// They share one API server, behind a proxy that shows each a namespace of its own. Everything else is the sandbox's.
import { once } from 'node:events';
import { Agent, createServer, request } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { parseSettings } from '../dist/cdk/parse-settings.js';
import { certificates, issuers } from '../dist/functions/certificates/definition.js';
import { clientOf } from '../dist/sandbox/client.js';
import { loopbackPair } from '../dist/sandbox/host/loopback-pair.js';
import { waitFor } from '../dist/sandbox/host/wait.js';
import { mapConcurrently } from '../dist/shared/collections.js';
import { readyOf } from '../dist/shared/engine/conditions.js';
import { namespaces } from '../dist/shared/kube/builtins.js';
import { KubeClient } from '../dist/shared/kube/client.js';
import { changesOf, connectionTo, inSandbox, percentile } from './support.mjs';

const TARGET = 1.5;
const CHANGES = { count: 200, every: 300 };
const aliases = Array.from({ length: 100 }, (_, index) => `c${index}`);
const SICK = aliases.filter((_, index) => index % 10 === 0);

let [upstream, hanging] = [undefined, []];
const pair = loopbackPair();
const agent = new Agent({ keepAlive: true });
const proxy = createServer(pair, (incoming, outgoing) => {
  const [, alias, path] = /^\/(\w+)(.*)$/.exec(incoming.url);
  if (hanging.includes(alias)) return;
  if (!upstream) return void outgoing.writeHead(503).end();
  const own = path.replace(
    /^(\/apis\/outrigger\.dev\/v1|\/api\/v1)\/(certificates|issuers|secrets)\?/,
    `$1/namespaces/${alias}/$2?`,
  );
  const headers = {
    ...incoming.headers,
    host: new URL(upstream.server).host,
    authorization: `Bearer ${upstream.token}`,
  };
  const forwarded = request(
    upstream.server + own,
    { method: incoming.method, headers, ca: upstream.ca, agent },
    (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
  );
  incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
});
await once(proxy.listen(0, '127.0.0.1'), 'listening');

const endpointOf = (alias) => [alias, { server: `https://127.0.0.1:${proxy.address().port}/${alias}`, ca: pair.cert }];
const clusters = ['sandbox', ...aliases.map((name) => ({ name, install: 'gitops' }))];
const options = {
  settings: parseSettings({ clusters, capabilities: ['certificates'] }),
  endpoints: Object.fromEntries(aliases.map(endpointOf)),
  concurrency: 10, // the least that any deployment has
};

await inSandbox(async (state) => {
  [upstream] = state.clusters;
  const [sandbox, connection, abort] = [clientOf(state), connectionTo(state), new AbortController()];
  const kube = new KubeClient(connection);
  const bus = new EventBridgeClient({ endpoint: state.url, region: 'us-east-1', credentials: state.administrator });
  // The shared API server's own cluster would see every resource, so this tells the bus in the watchers' place.
  await kube.request({
    method: 'DELETE',
    path: '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/outrigger:sweep',
  });
  await kube.request({
    method: 'DELETE',
    path: '/apis/apps/v1/namespaces/outrigger-system/deployments/outrigger-watcher',
  });
  await sleep(3000);

  const apply = ({ apiVersion, kind, ...type }, namespace, name, spec) =>
    kube.apply({ apiVersion, kind, ...type }, { apiVersion, kind, metadata: { namespace, name }, spec });
  const certify = (alias, serial) =>
    apply(certificates, alias, 'web', {
      secretName: 'web',
      dnsNames: [`v${serial}.example.com`],
      issuerRef: { name: 'self' },
      privateKey: { algorithm: 'ECDSA' },
    });
  await mapConcurrently(aliases, 4, async (alias) => {
    await apply(namespaces, undefined, alias);
    await apply(issuers, alias, 'self', { selfSigned: {} });
    await certify(alias, 0);
  });

  /** When each generation was first seen Ready. */
  const readyAt = new Map();
  void (async () => {
    for await (const { object } of changesOf(connection, certificates, abort.signal))
      if (readyOf(object.status?.conditions)?.status === 'True') {
        const key = `${object.metadata.namespace} ${object.status.observedGeneration}`;
        readyAt.set(key, readyAt.get(key) ?? performance.now());
      }
  })();

  function tell(alias, DetailType, detail) {
    const entry = {
      EventBusName: 'outrigger',
      Source: `outrigger.cluster.${alias}`,
      DetailType,
      Detail: JSON.stringify(detail),
    };
    return bus.send(new PutEventsCommand({ Entries: [entry] }));
  }

  let serial = 0;
  async function change(alias) {
    const start = performance.now();
    const key = `${alias} ${(await certify(alias, ++serial)).metadata.generation}`;
    await tell(alias, 'Object Changed', { kind: 'Certificate', namespace: alias, name: 'web', correlationId: 'bench' });
    if (SICK.includes(alias)) return [];
    await waitFor(`the Certificate in ${alias}`, () => readyAt.has(key), 60);
    return readyAt.get(key) - start;
  }

  /** One minute, in which each cluster has two changes and its sweep. Only those that never hang are timed. */
  async function round() {
    const work = [];
    for (let count = 0; count < CHANGES.count; count++) {
      work.push(change(aliases[count % aliases.length]));
      if (count % 2 === 0) work.push(tell(aliases[(count / 2 + 5) % aliases.length], 'Sweep Due', {}).then(() => []));
      await sleep(CHANGES.every);
    }
    const samples = (await Promise.all(work)).flat();
    await sandbox.settle();
    return samples;
  }

  await sandbox.advance(0); // it warms the instances
  const samples = { 'none hanging': await round() };
  hanging = SICK;
  for (const minute of ['first', 'second', 'third']) samples[`10 hanging, ${minute} minute`] = await round();

  const p95 = (name) => percentile(samples[name], 0.95);
  const ratioOf = (name) => Number((p95(name) / p95('none hanging')).toFixed(2));
  const rowOf = (name) => [
    name,
    {
      'p50, ms': Math.round(percentile(samples[name], 0.5)),
      'p95, ms': Math.round(p95(name)),
      'p95 ratio': ratioOf(name),
    },
  ];
  console.table(Object.fromEntries(Object.keys(samples).map(rowOf)));
  const isMet = Object.keys(samples).every((name) => ratioOf(name) <= TARGET);
  console.log(`The target, ${TARGET} times, is ${isMet ? 'met' : 'missed'}.`);
  process.exitCode = isMet ? 0 : 1;
  abort.abort();
  connection.close();
}, options);
proxy.close().closeAllConnections();
agent.destroy();
