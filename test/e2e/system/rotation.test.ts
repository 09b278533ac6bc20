import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Route53Client } from '@aws-sdk/client-route-53';
import { loopbackPair } from '../../../sandbox/host/loopback-pair.js';
import { base64 } from '../../support/cluster.js';
import { eventually } from '../../support/eventually.js';
import { checkPair } from '../../support/invariants.js';
import { allTrustEachOther, rootsIn } from '../../support/trust.js';
import { createZone } from '../../support/zone.js';
import { NODE_IMAGE } from './image.js';
import { cli, folder, newPlace, processes, sandbox, state } from './real-cluster.js';

/** It reads its files once, and calls every other pod five times a second. There is no DNS, so they meet in a folder. */
const PEER = `const [fs, tls] = [require('fs'), require('tls')];
const [cert, key, ca] = ['tls.crt', 'tls.key', 'ca.crt'].map((name) => fs.readFileSync('/tls/' + name));
const [own, note] = ['/host/peers/' + process.env.IP, (line) => fs.appendFileSync('/host/journal', line + '\\n')];
tls.createServer({ cert, key, ca, requestCert: true }, (socket) => socket.on('error', () => {}).end('hello'))
  .listen(8443, () => fs.writeFileSync(own, ''));
function call(host) {
  let said = '';
  tls.connect({ host, port: 8443, servername: 'peer.example.com', cert, key, ca })
    .on('data', (data) => (said += data)).on('error', (error) => (said += error.message)).on('close', () => note(said || 'refused'));
}
const calling = setInterval(() => fs.readdirSync('/host/peers').filter((ip) => ip !== process.env.IP).forEach(call), 200);
process.on('SIGTERM', () => (fs.rmSync(own), clearInterval(calling), setTimeout(process.exit, 2000)));`;

let shop;
beforeAll(async () => void (shop = await newPlace()));

test('two real pods that call each other over mutual TLS pass through a rollover with no failed handshake', async () => {
  const host = join(folder, 'mounted');
  mkdirSync(join(host, 'peers'), { recursive: true });
  const journal = () => readFileSync(join(host, 'journal'), 'utf8').trim().split('\n');
  await shop.issuer('ca', { managedCA: { commonName: 'Shop', settle: '1s' } });
  for (const name of ['a', 'b']) {
    await shop.certificate(name, {
      issuerRef: { name: 'ca' },
      dnsNames: ['peer.example.com'],
      restartDependents: true,
    });
    await shop.becomes(name);
    const container = {
      name,
      image: NODE_IMAGE,
      command: ['node', '-e', PEER],
      env: [{ name: 'IP', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } }],
      volumeMounts: ['tls', 'host'].map((each) => ({ name: each, mountPath: `/${each}` })),
      readinessProbe: { tcpSocket: { port: 8443 }, periodSeconds: 1 },
    };
    const volumes = [
      { name: 'tls', secret: { secretName: `${name}-tls` } },
      { name: 'host', hostPath: { path: host } },
    ];
    await shop.workload(name, { pod: { containers: [container], volumes } });
  }
  await eventually(() => expect(journal().length).toBeGreaterThan(10), 120);
  const before = await shop.secret('a-tls');

  await cli(`renew oissuer/ca -n ${shop.namespace}`);
  await eventually(async () => {
    await sleep(2000);
    await sandbox.advance(0);
    const { rollover } = (await shop.get('Issuer', 'ca')).status;
    expect([rollover, await shop.rolls()]).toEqual([undefined, { a: 3, b: 3 }]);
  }, 240);
  await shop.rolledOut();
  const calls = journal().length;
  await eventually(() => expect(journal().length).toBeGreaterThan(calls + 20));

  const after = await shop.secret('a-tls');
  expect([rootsIn(after).length, allTrustEachOther([before, after])]).toEqual([1, false]);
  expect(new Set(journal())).toEqual(new Set(['hello']));
  process.stderr.write(`${journal().length} handshakes, and none failed.\n`);
}, 400_000);

test('Pebble, which demands an external account binding, issues a wildcard certificate', async () => {
  const write = (name, content) => (writeFileSync(join(folder, name), content), join(folder, name));
  const [pair, hmac] = [loopbackPair(), randomBytes(32).toString('base64url')];
  const pebble = {
    listenAddress: '127.0.0.1:14000',
    certificate: write('pebble.crt', pair.cert),
    privateKey: write('pebble.key', pair.key),
    externalAccountBindingRequired: true,
    externalAccountMACKeys: { customer: hmac },
  };
  const resolver = '-dns01=127.0.0.1:8053 -management=127.0.0.1:8055 -http01= -https01= -tlsalpn01=';
  processes.start('resolver', ['pebble-challtestsrv', ...resolver.split(' ')]);
  const command = [
    'pebble',
    '-strict',
    '-dnsserver=127.0.0.1:8053',
    `-config=${write('pebble.json', JSON.stringify({ pebble }))}`,
  ];
  processes.start('pebble', command, { env: { PEBBLE_VA_NOSLEEP: '1' } });

  const zone = await createZone(
    'example.com',
    new Route53Client({ endpoint: state.url, region: 'us-east-1', credentials: state.administrator }),
  );
  const served = new Set();
  /** As Route 53's name servers would. */
  async function serveRecords() {
    for (const record of (await zone.records()).filter((each) => !served.has(each))) {
      const [host, value] = record.split(' ');
      await fetch('http://127.0.0.1:8055/set-txt', {
        method: 'POST',
        body: JSON.stringify({ host, value: JSON.parse(value) }),
      });
      served.add(record);
    }
  }

  await shop.create('Secret', 'binding', { metadata: { namespace: 'outrigger-system' }, stringData: { hmac } });
  const acme = {
    server: 'https://127.0.0.1:14000/dir',
    caBundle: base64(pair.cert),
    solvers: [{ dns01: { route53: {} } }],
    externalAccountBinding: { keyID: 'customer', keySecretRef: { name: 'binding', key: 'hmac' } },
  };
  await shop.create('ClusterIssuer', 'pebble', { spec: { acme } });
  const dnsNames = ['*.shop.example.com', 'shop.example.com'];
  await shop.certificate('public', {
    issuerRef: { kind: 'ClusterIssuer', name: 'pebble' },
    dnsNames,
    privateKey: {},
  });
  await eventually(async () => {
    await serveRecords();
    expect(await shop.ready('public')).toMatchObject({ status: 'True', message: expect.stringContaining('Valid') });
  }, 90);
  const certificate = checkPair(await shop.secret('public-tls'));
  expect([certificate.issuer, certificate.checkHost('www.shop.example.com')]).toEqual([
    expect.stringContaining('Pebble'),
    dnsNames[0],
  ]);
  expect([served.size, await zone.records()]).toEqual([2, []]);
});
