import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { Place } from '../../support/cluster.js';
import { eventually } from '../../support/eventually.js';
import { ownSandbox } from '../own-sandbox.js';
import { endpointsOf } from './dns.js';
import { prepareNamespaces } from './namespaces.js';

// In this network namespace, every address of a pod or a Service leads to one listener. A connection that would have
// left loopback on a user's machine arrives there instead, and is counted.

const PORT = 8443;
const REFUSAL = 'The sandbox connects only to 127.0.0.1';
const own = ownSandbox('egress');
const listener = createServer((socket) => (dialled.push(socket.localAddress), socket.destroy()));
let dialled, place, pod;

beforeAll(async () => {
  prepareNamespaces();
  execFileSync('ip', ['route', 'add', 'local', '240.0.0.0/4', 'dev', 'lo']);
  await once(listener.listen(PORT, '0.0.0.0'), 'listening');
  place = await Place.create(await own.start(), 'sandbox', 'shop');
  await place.workload('web');
  await place.create('Service', 'web', { spec: { selector: { app: 'web' }, ports: [{ port: PORT }] } });
  await eventually(async () => expect(await endpointsOf(place.kube, 'shop', 'web')).toHaveLength(1));
  [pod] = await place.list('Pod');
});

beforeEach(() => void (dialled = []));

afterAll(async () => {
  listener.close();
  place?.connection.close();
  await own.stop();
});

const failureOf = (attempt) => attempt.catch(({ message }) => message);

test("the listener sees a direct connection to a pod's address", async () => {
  await once(connect(PORT, pod.status.podIP).resume(), 'close');
  expect(dialled).toEqual([pod.status.podIP]);
});

test.each([
  ['a pod', () => `pods/${pod.metadata.name}:${PORT}`],
  ['a Service', () => `services/web:${PORT}`],
])('a proxy request to %s does not leave loopback', async (_, target) => {
  const path = `/api/v1/namespaces/shop/${target()}/proxy/`;
  const upgrade = { connection: 'Upgrade', upgrade: 'websocket' };
  for (const headers of [{}, upgrade])
    expect(await failureOf(place.kube.request({ method: 'GET', path, headers }))).toContain(REFUSAL);
  expect(dialled).toEqual([]);
});

test.each([
  ['Service', () => ({ service: { namespace: 'shop', name: 'web', port: PORT } })],
  ['URL', () => ({ url: `https://${pod.status.podIP}:${PORT}/` })],
])('a call to a webhook that names a %s does not leave loopback', async (kind, clientConfig) => {
  const name = kind.toLowerCase();
  const webhook = {
    name: 'guard.example.com',
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
    clientConfig: clientConfig(),
    objectSelector: { matchLabels: { guard: name } },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['configmaps'] }],
  };
  const type = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
  await place.kubectl('create -f -', JSON.stringify({ ...type, metadata: { name }, webhooks: [webhook] }));

  const metadata = { generateName: 'guarded-', labels: { guard: name } };
  await eventually(async () =>
    expect(await failureOf(place.create('ConfigMap', undefined, { metadata }))).toContain(REFUSAL),
  );
  expect(dialled).toEqual([]);
});

test("the check of an APIService's availability does not leave loopback", async () => {
  const service = { namespace: 'shop', name: 'web', port: PORT };
  const spec = { group: 'example.com', version: 'v1', groupPriorityMinimum: 1, versionPriority: 1, service };
  const type = { apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService' };
  await place.kubectl('create -f -', JSON.stringify({ ...type, metadata: { name: 'v1.example.com' }, spec }));
  await eventually(async () => expect(await place.kubectl('get apiservice v1.example.com -o json')).toContain(REFUSAL));
  expect(dialled).toEqual([]);
});
