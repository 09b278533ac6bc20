import { X509Certificate } from 'node:crypto';
import { signingRequestFor } from '../../functions/certificates/x509/csr.js';
import { encodeKey, generateKey } from '../../functions/certificates/x509/keys.js';
import { requestedProfile } from '../../functions/certificates/certificate/request.js';
import { secretText } from '../../shared/kube/builtins.js';
import { DAY } from '../../shared/time/duration.js';
import { AcmeServer } from '../support/acme-server.js';
import { checkPair, conditionOf } from '../support/invariants.js';
import { Rig } from '../support/rig.js';
import { createPrivateCA } from '../support/stand-ins.js';
import { createZone } from '../support/zone.js';

let rig, place, name;
beforeEach(async () => {
  ({ place } = rig = await Rig.create());
  name = place.namespace;
});

async function issuer(spec) {
  await place.create('ClusterIssuer', name, { spec });
  await rig.reconcile(name, 'ClusterIssuer');
}

/** Lets an order run. */
async function wait(duration = '0s') {
  await rig.sweep(duration);
  for (let steps = 0; steps < 4; steps++) await (rig.pass('5s'), rig.drain());
}

async function order(spec, metadata) {
  await place.certificate('web', { issuerRef: { kind: 'ClusterIssuer', name }, ...spec }, metadata);
  await wait();
  return place.ready('web');
}

const held = async () => checkPair(await place.secret('web-tls'));
const secretNames = async () => (await place.list('Secret')).map(({ metadata }) => metadata.name);

describe('Private CA', () => {
  /** Each request for a certificate, after `tamper` has had it. */
  let requests, tamper, awsPrivateCA;
  beforeEach(async () => {
    [requests, tamper] = [[], () => {}];
    rig.interceptPrivateCA = (input) => input.Csr && tamper(input, requests.push(rig.now));
    await issuer({ awsPrivateCA: (awsPrivateCA = await createPrivateCA(rig.privateCA)) });
  });

  test('it issues and renews, with its root in ca.crt and no key left behind', async () => {
    expect(await order({ duration: '30d' })).toMatchObject({ status: 'True' });
    const first = await held();
    expect(first.verify(new X509Certificate(secretText(await place.secret('web-tls'), 'ca.crt')).publicKey)).toBe(true);
    await wait('19d');
    expect([requests.length, await secretNames()]).toEqual([1, ['web-tls']]);
    await wait('25h');
    expect([requests.length, (await held()).publicKey.equals(first.publicKey)]).toEqual([2, false]);
    await place.patch('Certificate', 'web', { spec: { usages: ['client auth'] } });
    await wait();
    expect((await held()).keyUsage).toEqual(['1.3.6.1.5.5.7.3.2']);
  });

  async function requestFor(dnsNames) {
    const der = signingRequestFor(requestedProfile({ dnsNames }), await generateKey({ algorithm: 'ECDSA', size: 256 }));
    return Buffer.from(der.toString('base64'));
  }

  test.each([
    ['for another key', async (input) => (input.Csr = await requestFor(['web.example.com']))],
    ['much sooner than was asked', (input) => (input.Validity.Value = rig.now / 1000 + 7200)],
  ])('a certificate that is %s causes neither a bad Secret nor a loop', async (fault, spoil) => {
    await order();
    const { serialNumber } = await held();
    tamper = spoil;
    await wait('61d');
    expect(await place.ready('web')).toMatchObject({
      reason: 'BadCertificate',
      message: expect.stringContaining(fault),
    });
    for (let hours = 0; hours < 20; hours++) await wait('1h');
    expect([(await held()).serialNumber, requests.length - 1, await secretNames()]).toEqual([
      serialNumber,
      5,
      ['web-tls'],
    ]);
    expect(await place.ready('web')).toMatchObject({ reason: 'BudgetSpent' });
    expect(conditionOf(await place.get('Certificate', 'web'), 'Valid').status).toBe('True');

    tamper = () => {};
    await wait('5h');
    expect(await place.ready('web')).toMatchObject({ status: 'True' });
  });

  test('in an outage, tries get closer as expiry nears and the alarm fires; after it, renewal recovers unaided', async () => {
    await order();
    const end = new Date((await held()).validTo);
    tamper = () => Promise.reject(Object.assign(new Error('Unwell'), { name: 'ServiceUnavailable' }));
    const delayAt = async (daysLeft) => {
      rig.now = new Date(end - daysLeft * DAY);
      rig.telemetry.counts.CertificatesExpiring = 0;
      await rig.sweep();
      return [
        Math.round(((await rig.record('web')).dueAt - rig.now) / 60_000),
        rig.telemetry.counts.CertificatesExpiring,
      ];
    };
    for (let days = 29; days > 20; days--) await delayAt(days);
    expect([await delayAt(20), await delayAt(5), await delayAt(0.05)]).toEqual([
      [480, 0],
      [144, 1],
      [2, 1],
    ]);

    tamper = () => {};
    await wait('3m');
    expect(new Date((await held()).validTo) - end).toBeGreaterThan(80 * DAY);
    expect(await place.ready('web')).toMatchObject({ status: 'True' });
  });

  test("cert-manager's certificate from that CA is adopted as it is, and one from another issuer is replaced", async () => {
    await order();
    const { data } = await place.secret('web-tls');
    await place.remove('Certificate', 'web');
    await place.remove('Secret', 'web-tls');
    await place.create('Secret', 'web-tls', { type: 'kubernetes.io/tls', data });
    await order({}, { annotations: { 'outrigger.dev/adopt': 'true' } });
    expect([(await place.secret('web-tls')).data, requests.length]).toEqual([data, 1]);

    await place.patch('ClusterIssuer', name, { spec: { awsPrivateCA: await createPrivateCA(rig.privateCA) } });
    await wait();
    expect(requests).toHaveLength(2);
  });

  test('a CA that does not exist is named', async () => {
    await place.patch('ClusterIssuer', name, { spec: { awsPrivateCA: { arn: `${awsPrivateCA.arn}0` } } });
    expect(await order()).toMatchObject({ reason: 'IssuerNotReady', message: expect.stringContaining('Correct arn') });
  });
});

describe('ACME', () => {
  let acme, zone, dnsNames;
  beforeEach(async () => {
    zone = await createZone(`${name}.example.com`);
    acme = await AcmeServer.start(zone, rig.clock);
    dnsNames = [zone.name, `*.${zone.name}`];
  });
  afterEach(() => acme.stop());

  test('it proves a wildcard and its apex over several invocations, and cleans up', async () => {
    await issuer({ acme: acme.spec });
    await place.certificate('web', { issuerRef: { kind: 'ClusterIssuer', name }, dnsNames });
    await rig.sweep();
    expect([(await place.ready('web')).reason, (await zone.records()).length]).toEqual(['Ordering', 2]);
    await wait();
    expect((await held()).checkHost(`any.${zone.name}`)).toBeDefined();
    expect([await zone.records(), await secretNames(), acme.orders.length]).toEqual([[], ['web-tls'], 1]);
    expect(Object.keys((await place.secret('web-tls')).data)).toEqual(['tls.crt', 'tls.key']);
  });

  test('it honours Retry-After, also when someone asks for a renewal', async () => {
    await issuer({ acme: acme.spec });
    acme.refuse = (path) =>
      path === '/order' ? acme.problem(429, 'rateLimited', { 'retry-after': '10800' }) : undefined;
    expect(await order({ dnsNames })).toMatchObject({
      reason: 'IssuerFailed',
      message: expect.stringContaining('429 rateLimited'),
    });
    Object.assign(acme, { refuse: () => undefined, requests: [] });
    await rig.command('renew', 'web');
    await wait('2h58m');
    expect(acme.requests).toEqual([]);
    for (const duration of ['3m', '5m']) await wait(duration);
    expect(await place.ready('web')).toMatchObject({ status: 'True' });
  });

  test('a proof that fails is reported, leaves no record, and is tried again', async () => {
    await issuer({ acme: acme.spec });
    acme.zone = { records: async () => [] };
    expect(await order({ dnsNames })).toMatchObject({
      message: expect.stringContaining('The order failed with unauthorized'),
    });
    expect([await zone.records(), await secretNames()]).toEqual([[], []]);
    acme.zone = zone;
    await wait('3m');
    expect(await place.ready('web')).toMatchObject({ status: 'True' });
  });

  test('the records of a Certificate that is deleted meanwhile are removed', async () => {
    await issuer({ acme: acme.spec });
    await place.certificate('web', { issuerRef: { kind: 'ClusterIssuer', name }, dnsNames });
    await rig.sweep();
    await place.delete('Certificate', 'web');
    expect(await zone.records()).toHaveLength(2);
    await wait('2h');
    expect(await zone.records()).toEqual([]);
  });

  test.each([
    [{ dnsNames: ['web.no-zone.test'] }, 'Route 53 has no public zone for web.no-zone.test'],
    [{ dnsNames: ['web.example.org'] }, 'is for "web.example.org"'],
    [{ ipAddresses: ['10.0.0.1'] }, 'can prove only host names'],
    [{ commonName: 'bank.example.com' }, 'does not allow "bank.example.com"'],
  ])('%j is refused with its cause', async (spec, cause) => {
    const solvers = [{ ...acme.spec.solvers[0], selector: { dnsZones: ['example.com', 'test'] } }];
    await issuer({
      acme: { ...acme.spec, solvers },
      allow: { dnsNames: ['web.**'], commonNames: ['*'], ipAddresses: ['10.0.0.0/8'] },
    });
    expect((await order(spec)).message).toContain(cause);
  });

  test("cert-manager's account goes on", async () => {
    const key = await generateKey({ algorithm: 'RSA', size: 2048 });
    await place.create('Secret', name, {
      metadata: { namespace: 'outrigger-system' },
      stringData: { 'tls.key': encodeKey(key) },
    });
    await issuer({ acme: { ...acme.spec, privateKeySecretRef: { name } } });
    await place.kube.request({ method: 'DELETE', path: `/api/v1/namespaces/outrigger-system/secrets/${name}` });
    expect(await order({ dnsNames })).toMatchObject({ status: 'True' });
    expect([...acme.accounts.values()]).toMatchObject([{ n: key.export({ format: 'jwk' }).n }]);
  });
});
