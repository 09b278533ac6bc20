import { randomBytes } from 'node:crypto';
import { secretText } from '../../shared/kube/builtins.js';
import { AcmeServer } from '../support/acme-server.js';
import {
  CERTIFICATE,
  CertManagerRig,
  certificatesIn,
  CLUSTER_ISSUER,
  conditionsOf,
  ISSUER,
  servedCertificate,
  triggerRenewal,
} from '../support/cert-manager-rig.js';
import { checkPair } from '../support/invariants.js';
import { createZone } from '../support/zone.js';

let rig, place;
beforeEach(async () => {
  ({ place } = rig = await CertManagerRig.create());
  await place.create(ISSUER, 'self', { spec: { selfSigned: {} } });
});

const secret = (name = 'web') => place.secret(`${name}-tls`);
const serial = async (name) => checkPair(await secret(name)).serialNumber;
const stored = async (name = 'web') => (await place.get(CERTIFICATE, name)).status;
const conditions = async (name = 'web', kind = CERTIFICATE) => conditionsOf(await place.get(kind, name));
const issued = (spec, name = 'web') => servedCertificate(place, name, spec).then(() => rig.sweep());
const change = (spec, name = 'web') => place.patch(CERTIFICATE, name, { spec }).then(() => rig.sweep());

async function chain(rootSpec, leafSpec) {
  await place.create(ISSUER, 'ca', { spec: { ca: { secretName: 'root-tls' } } });
  await issued({ isCA: true, commonName: 'root', ...rootSpec }, 'root');
  await issued({ issuerRef: { name: 'ca' }, ...leafSpec });
}

test("a Certificate gets cert-manager's Secret and status", async () => {
  await issued({
    dnsNames: ['Web.example.com', 'a_b.example'],
    subject: { organizations: ['Acme, Inc.'] },
    commonName: '',
  });
  const { metadata, type, data } = await secret();
  expect([type, Object.keys(data).sort(), data['ca.crt']]).toEqual([
    'kubernetes.io/tls',
    ['ca.crt', 'tls.crt', 'tls.key'],
    data['tls.crt'],
  ]);
  expect(metadata.labels).toEqual({ 'controller.cert-manager.io/fao': 'true' });
  expect(metadata.annotations).toMatchObject({
    'cert-manager.io/certificate-name': 'web',
    'cert-manager.io/alt-names': 'Web.example.com,a_b.example',
    'cert-manager.io/common-name': '',
    'cert-manager.io/subject-organizations': '"Acme, Inc."',
    'cert-manager.io/issuer-name': 'self',
    'cert-manager.io/issuer-kind': '',
  });
  expect(await stored()).toEqual({
    conditions: [expect.objectContaining({ type: 'Ready', status: 'True', reason: 'Ready', observedGeneration: 1 })],
    notBefore: '2030-01-01T00:00:00Z',
    notAfter: '2030-04-01T00:00:00Z',
    renewalTime: '2030-03-02T00:00:00Z',
    revision: 1,
  });
  expect(await conditions('self', ISSUER)).toEqual({ Ready: 'True IsReady' });
  expect((await rig.api('resources', { kind: 'certificates.cert-manager.io' })).items).toMatchObject([
    { name: 'web', ready: 'True' },
  ]);
});

test.each([
  ['a name', { dnsNames: ['other.example'] }, true],
  ['the usages', { usages: ['client auth'] }, true],
  ['the key type', { privateKey: { algorithm: 'Ed25519' } }, true],
  ['an added duration', { duration: '500h' }, false],
  ['renewBefore', { renewBefore: '500h' }, false],
  ['the encoding', { privateKey: { encoding: 'PKCS8' } }, false],
  ['the spelling of issuerRef', { issuerRef: { kind: 'Issuer', group: 'cert-manager.io' } }, false],
  ['signatureAlgorithm', { signatureAlgorithm: 'ECDSAWithSHA512' }, false],
  ['an output format', { additionalOutputFormats: [{ type: 'DER' }] }, false],
])('changing %s reissues: %j, %s', async (_, spec, isReissued) => {
  await issued();
  const before = await serial();
  await change(spec);
  expect([(await serial()) !== before, await conditions()]).toEqual([isReissued, { Ready: 'True Ready' }]);
});

test('a changed duration reissues, also from the default written out', async () => {
  await issued({ duration: '2160h' });
  await change({ duration: '240h' });
  expect((await stored()).notAfter).toBe('2030-01-11T00:00:00Z');
});

test("what the spec no longer asks for is removed from the Secret, and other people's keys stay", async () => {
  const extras = {
    additionalOutputFormats: [{ type: 'CombinedPEM' }],
    keystores: { pkcs12: { create: true, password: 'x' } },
  };
  await issued({ ...extras, secretTemplate: { labels: { team: 'shop' } } });
  const whole = await secret();
  expect(secretText(whole, 'tls-combined.pem')).toBe(
    `${secretText(whole, 'tls.key')}\n${secretText(whole, 'tls.crt')}`,
  );
  expect(whole.data['keystore.p12'].length).toBeGreaterThan(500);
  await place.patch(
    'Secret',
    'web-tls',
    { metadata: { labels: { mine: '1' } }, data: { extra: 'eA==' } },
    { fieldManager: 'kubectl' },
  );
  await change({ additionalOutputFormats: null, keystores: null, secretTemplate: null });
  const { data, metadata } = await secret();
  expect([Object.keys(data).sort(), Object.keys(metadata.labels).sort()]).toEqual([
    ['ca.crt', 'extra', 'tls.crt', 'tls.key'],
    ['controller.cert-manager.io/fao', 'mine'],
  ]);
  expect(data['tls.crt']).toBe(whole.data['tls.crt']);
});

test('each cmctl renew renews once, also two with the same time', async () => {
  await issued();
  const serials = [await serial()];
  for (let count = 0; count < 2; count++) {
    await triggerRenewal(place, 'web');
    await rig.sweep();
    await rig.sweep('1m');
    serials.push(await serial());
  }
  expect([new Set(serials).size, (await stored()).revision, await conditions()]).toEqual([
    3,
    3,
    { Ready: 'True Ready' },
  ]);
});

test("a CA's new key leaves a certificate alone, unless that would outlive the old CA", async () => {
  await chain({ duration: '2160h' }, { duration: '8760h' });
  await issued({ issuerRef: { name: 'ca' }, duration: '2040h', renewBefore: '24h' }, 'short');
  const before = [await serial(), await serial('short')];
  await rig.sweep('61d');
  expect([(await stored('root')).revision, await serial(), await serial('short')]).toEqual([2, ...before]);
  expect((await stored()).renewalTime).toBe('2030-03-17T12:00:00Z');
  await rig.sweep('15d');
  const [root] = certificatesIn((await secret('root')).data['tls.crt']);
  expect([checkPair(await secret()).verify(root.publicKey), await serial('short')]).toEqual([true, before[1]]);
});

test('a certificate whose CA has expired is not Ready', async () => {
  await chain({ duration: '240h', renewal: { policy: 'Disabled' } }, {});
  await place.delete(CERTIFICATE, 'root');
  await rig.sweep('11d');
  expect(await conditions()).toEqual({ Ready: 'False Expired' });
  expect(rig.alerts.map(({ attributes }) => attributes.type)).toContain('CertificatesExpiring');
});

test('without its issuer a usable Secret stays Ready for Kubernetes, and its owner is notified', async () => {
  await issued();
  await place.delete(ISSUER, 'self');
  await rig.sweep();
  await rig.sweep('20m');
  expect([await conditions(), (await rig.ready('web')).reason]).toEqual([{ Ready: 'True Ready' }, 'IssuerNotFound']);
  expect(rig.alerts).toMatchObject([{ text: expect.stringContaining('Issuer self does not exist') }]);
});

test('two Certificates do not fight over one Secret', async () => {
  await issued();
  const before = await serial();
  await issued({ secretName: 'web-tls' }, 'other');
  expect([await conditions('other'), await serial()]).toEqual([{ Ready: 'False SecretConflict' }, before]);
});

test('a spec that is not served is refused by name, and the Secret stays', async () => {
  await issued();
  const before = await secret();
  await change({ dnsNames: ['new.example'], keystores: { jks: { create: true } } });
  expect((await stored()).conditions).toMatchObject([
    { status: 'False', message: expect.stringContaining('spec.keystores.jks.create: Outrigger does not write JKS') },
  ]);
  expect(await secret()).toEqual(before);
});

test("a ClusterIssuer reads its CA in cert-manager's namespace, and keeps one namespace from another's names", async () => {
  rig.cluster.certManager = { namespace: place.namespace };
  const issuerRef = { kind: 'ClusterIssuer', name: place.namespace };
  await issued({ isCA: true, commonName: 'root' }, 'root');
  await place.create(CLUSTER_ISSUER, issuerRef.name, { spec: { ca: { secretName: 'root-tls' } } });
  await issued({ issuerRef });
  await issued({ issuerRef, dnsNames: ['API.Bank.svc'] }, 'theirs');
  expect([await conditions(), await conditions('theirs')]).toEqual([
    { Ready: 'True Ready' },
    { Ready: 'False NotAllowed' },
  ]);
  const annotations = { 'outrigger.dev/limits': '{"allow":{"dnsNames":["**"]}}' };
  await place.patch(CLUSTER_ISSUER, issuerRef.name, { metadata: { annotations } });
  await rig.sweep();
  expect(await conditions('theirs')).toEqual({ Ready: 'True Ready' });
});

test('an ACME ClusterIssuer orders, and shows Issuing meanwhile', async () => {
  const name = place.namespace;
  const zone = await createZone(`${name}.example.com`);
  const acme = await AcmeServer.inProcess(zone, rig.clock);
  rig.reachAcme = (exchange) => acme.exchange(exchange);
  await place.create(CLUSTER_ISSUER, name, {
    spec: { acme: { ...acme.spec, privateKeySecretRef: { name: randomBytes(4).toString('hex') } } },
  });
  await issued({ issuerRef: { kind: 'ClusterIssuer', name }, dnsNames: [zone.name] });
  expect(await conditions(name, CLUSTER_ISSUER)).toEqual({ Ready: 'True ACMEAccountRegistered' });
  expect(await conditions()).toEqual({ Ready: 'False DoesNotExist', Issuing: 'True Ordering' });
  for (let step = 0; step < 4; step++) await (rig.pass('5s'), rig.drain());
  expect([await conditions(), Object.keys((await secret()).data).sort()]).toEqual([
    { Ready: 'True Ready' },
    ['tls.crt', 'tls.key'],
  ]);
  await rig.sweep('30d');
  expect([acme.orders.length, await zone.records(), (await place.list('Secret')).length]).toEqual([1, [], 1]);
});

test('a certificate spells and repeats what its spec does', async () => {
  await issued({
    uris: ['spiffe://Example.com/a'],
    ipAddresses: ['10.0.0.1', '10.0.0.1'],
    usages: ['email protection', 's/mime'],
  });
  await rig.sweep('1h');
  const { subjectAltName, keyUsage } = checkPair(await secret());
  expect([subjectAltName.split(', ').sort(), keyUsage, (await stored()).revision]).toEqual([
    ['DNS:web.example.com', 'IP Address:10.0.0.1', 'IP Address:10.0.0.1', 'URI:spiffe://Example.com/a'],
    ['1.3.6.1.5.5.7.3.4', '1.3.6.1.5.5.7.3.4'],
    1,
  ]);
});

describe('while cert-manager is running', () => {
  const controller = { image: 'quay.io/jetstack/cert-manager-controller:v1.21.1' };
  const writes = () => rig.writes.splice(0);

  test('nothing is written, the status says what a handover would do, and work starts when it stops', async () => {
    await place.workload('cert-manager', controller);
    await issued();
    await issued({ keystores: { jks: { create: true } } }, 'java');
    await rig.sweep('1h');
    expect([writes(), rig.alerts]).toEqual([[], []]);
    const { items } = await rig.api('resources', { kind: CERTIFICATE });
    expect(items).toMatchObject([
      { name: 'java', reason: 'OperatorRunning', handover: { problem: expect.stringContaining('JKS') } },
      {
        name: 'web',
        message: expect.stringContaining(`Deployment ${place.namespace}/cert-manager`),
        handover: { changes: [expect.stringMatching(/^issue on Secret/)] },
      },
    ]);
    await place.delete('Deployment', 'cert-manager');
    await rig.sweep('1m');
    expect(await conditions()).toEqual({ Ready: 'True Ready' });
  });

  test('its Lease counts until it has lapsed, and its webhook alone does not', async () => {
    await place.workload('cert-manager-webhook', { image: 'quay.io/jetstack/cert-manager-webhook:v1.21.1' });
    const spec = { holderIdentity: 'pod', leaseDurationSeconds: 60, renewTime: rig.now.toISOString() };
    await place.create('Lease', 'cert-manager-controller', { spec });
    await issued();
    expect(await secret()).toBeUndefined();
    await rig.sweep('61s');
    expect(await conditions()).toEqual({ Ready: 'True Ready' });
  });

  test('taking over its Secret changes nothing, not even the keystore', async () => {
    await issued({
      secretTemplate: { labels: { 'app.kubernetes.io/managed-by': 'Helm' } },
      keystores: { pkcs12: { create: true, password: 'x' } },
    });
    const { metadata, data, type } = await secret();
    await place.delete('Secret', 'web-tls');
    const annotations = Object.fromEntries(
      Object.entries(metadata.annotations).filter(([key]) => key.startsWith('cert-manager.io/')),
    );
    const theirs = {
      kind: 'Secret',
      type,
      metadata: { name: 'web-tls', labels: metadata.labels, annotations },
      data: { ...data, 'keystore.p12': 'UkMy' },
    };
    const before = await place.apply(theirs, 'cert-manager-certificates-issuing');
    await rig.sweep('1m');
    expect([await secret(), await conditions()]).toEqual([before, { Ready: 'True Ready' }]);
  });
});
