import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { secretText } from '../../../shared/kube/builtins.js';
import { DAY } from '../../../shared/time/duration.js';
import { eventually } from '../../support/eventually.js';
import { checkPair } from '../../support/invariants.js';
import { NODE_IMAGE } from './image.js';
import { NODE_NAME } from './namespaces.js';
import { cli, newPlace, sandbox } from './real-cluster.js';

// In order, on one sandbox that sweeps only when told to: whatever happens between sweeps, the watcher set off.

/** Like most servers, it reads its certificate once. */
const TLS_SERVER = `const read = (name) => require('fs').readFileSync('/tls/' + name);
require('tls').createServer({ cert: read('tls.crt'), key: read('tls.key') }, (s) => s.on('error', () => {})).listen(8443);`;

let shop;
beforeAll(async () => void (shop = await newPlace()));

const watcherPods = async () => JSON.parse(await shop.kubectl('get pods -n outrigger-system -o json')).items;

async function servedBy({ status }, options) {
  const socket = connect({ host: status.podIP, port: 8443, servername: 'web.example.com', ...options });
  try {
    await once(socket, 'secureConnect', { signal: AbortSignal.timeout(3000) }); // a pod that has just gone never answers
    return socket.getPeerX509Certificate().serialNumber;
  } finally {
    socket.destroy();
  }
}

/** Waits until the pods are all of that many rolls, and each serves what the Secret holds. Gives its serial number. */
const allServeTheSecret = (rolls, options) =>
  eventually(async () => {
    expect(await shop.rolls()).toEqual({ web: rolls });
    const secret = await shop.secret('web-tls');
    const { serialNumber } = checkPair(secret);
    const pods = await shop.list('Pod');
    const served = await Promise.all(
      pods.map((pod) => servedBy(pod, { ca: secretText(secret, 'ca.crt'), ...options })),
    );
    expect(served).toEqual([serialNumber, serialNumber]);
    return serialNumber;
  }, 120);

test('the watcher runs as a real pod, from the manifest that ships', async () => {
  expect(await watcherPods()).toMatchObject([
    {
      spec: { nodeName: NODE_NAME },
      status: { containerStatuses: [{ ready: true, containerID: expect.stringMatching(/^containerd:/) }] },
    },
  ]);
  await shop.issuer('ca', { managedCA: { commonName: 'Shop' } });
  await shop.certificate('web', { issuerRef: { name: 'ca' }, restartDependents: true });
  await shop.becomes('web');
});

test('a real pod that serves TLS is rolled on renewal, and serves the new certificate', async () => {
  const container = {
    name: 'web',
    image: NODE_IMAGE,
    command: ['node', '-e', TLS_SERVER],
    volumeMounts: [{ name: 'tls', mountPath: '/tls' }],
    readinessProbe: { tcpSocket: { port: 8443 }, periodSeconds: 1 },
  };
  await shop.workload('web', {
    spec: { replicas: 2 },
    pod: { containers: [container], terminationGracePeriodSeconds: 1 },
  });
  const first = await allServeTheSecret(0);

  await cli(`renew ocert/web -n ${shop.namespace}`);
  const second = await allServeTheSecret(1);
  await eventually(async () => expect((await shop.get('Certificate', 'web')).status.plan.state).toBe('Succeeded'));

  await sandbox.advance(61 * DAY);
  const third = await allServeTheSecret(2, { rejectUnauthorized: false }); // it is not yet valid by this machine's clock
  expect(new Set([first, second, third]).size).toBe(3);
});

test('through all that, the watcher kept within its limits and logged no error', async () => {
  const [{ metadata, status }] = await watcherPods();
  expect(status.containerStatuses).toMatchObject([{ ready: true, restartCount: 0 }]);
  const logs = `/var/log/pods/outrigger-system_${metadata.name}_${metadata.uid}/watcher`;
  const log = readFileSync(join(logs, readdirSync(logs)[0]), 'utf8');
  expect(log).toContain('Certificate');
  expect(log).not.toContain('"ERROR"');
});
