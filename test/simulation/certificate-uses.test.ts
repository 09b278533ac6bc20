import { execFileSync } from 'node:child_process';
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { secretText } from '../../shared/kube/builtins.js';
import { eventually } from '../support/eventually.js';
import { checkPair } from '../support/invariants.js';
import { Rig } from '../support/rig.js';
import { GATEWAY, ingressOf, installGateways } from '../support/routes.js';

let rig, place;
beforeEach(async () => {
  ({ place } = rig = await Rig.create());
  await place.issuer('self', { managedCA: { commonName: 'Root' } });
});

const bytesOf = async (key) => Buffer.from((await place.secret('web-tls')).data[key], 'base64');

test.each(['RSA', 'ECDSA', 'Ed25519'])(
  'OpenSSL reads the PKCS#12, DER and combined forms of a %s certificate',
  async (algorithm) => {
    const password = 'pässword "1"';
    const keystores = { pkcs12: { create: true, passwordSecretRef: { name: 'store', key: 'password' } } };
    await place.certificate('web', {
      privateKey: { algorithm, encoding: 'PKCS8' },
      keystores,
      additionalOutputFormats: [{ type: 'DER' }, { type: 'CombinedPEM' }],
    });
    await rig.sweep();
    expect(await place.ready('web')).toMatchObject({ reason: 'PasswordNotFound' });
    await place.create('Secret', 'store', { stringData: { password } });
    await rig.sweep('1m');

    const secret = await place.secret('web-tls');
    const opened = async (key) =>
      execFileSync('openssl', ['pkcs12', '-nodes', '-passin', 'env:PASSWORD'], {
        input: await bytesOf(key),
        env: { ...process.env, PASSWORD: password },
      }).toString();
    for (const pem of [await opened('keystore.p12'), secretText(secret, 'tls-combined.pem')]) {
      expect(new X509Certificate(pem).fingerprint).toBe(checkPair(secret).fingerprint);
      expect(checkPair(secret).checkPrivateKey(createPrivateKey(pem))).toBe(true);
    }
    expect(await opened('truststore.p12')).toContain(secretText(secret, 'ca.crt'));
    expect(
      checkPair(secret).checkPrivateKey(
        createPrivateKey({ key: await bytesOf('key.der'), format: 'der', type: 'pkcs8' }),
      ),
    ).toBe(true);

    await place.patch('Certificate', 'web', { spec: { secretTemplate: { labels: { team: 'shop' } } } });
    await rig.sweep('1m');
    expect(await place.secret('web-tls')).toMatchObject({ metadata: { labels: { team: 'shop' } }, data: secret.data });

    await place.patch('Secret', 'store', { stringData: { password: 'another' } });
    await place.patch('Certificate', 'web', { spec: { additionalOutputFormats: null } });
    await rig.sweep('1m');
    const pfx = await bytesOf('keystore.p12');
    expect(() => createSecureContext({ pfx, passphrase: password })).toThrow('mac verify');
    expect(createSecureContext({ pfx, passphrase: 'another' })).toBeDefined();
    expect([Object.keys((await place.secret('web-tls')).data).length, rig.issued]).toEqual([5, 1]);
  },
);

test.each([
  [{ perCertificate: 3 }, false],
  [{ perIssuer: 3 }, true],
])('a budget of %j stops a storm, and holds no renewal that is due', async (budget, isAnother) => {
  await place.patch('Issuer', 'self', { spec: { budget: { ...budget, period: '1000d' } } });
  await place.certificate('steady', { issuerRef: { name: 'self' } });
  await rig.sweep();
  for (let index = 0; index < 6; index++) {
    await place.remove('Certificate', 'web');
    await place.remove('Secret', 'web-tls');
    await place.certificate('web');
    await rig.sweep('1m');
  }
  expect([rig.issued, (await place.ready('web')).reason]).toEqual([isAnother ? 3 : 4, 'BudgetSpent']);
  expect((await place.eventReasons('web')).filter((reason) => reason === 'Issued')).toHaveLength(rig.issued - 1);
  await rig.sweep('61d');
  expect((await place.get('Certificate', 'steady')).status.revision).toBe(2);
});

test("cert-manager's Secret is adopted with no reissue and no restart, and survives its old owner", async () => {
  await place.certificate('model', { dnsNames: ['web.example.com'] });
  await rig.sweep();
  const { metadata } = await place.create('ConfigMap', 'old-owner');
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'old-owner', uid: metadata.uid }];
  for (const name of ['web-tls', 'witness']) await place.create('Secret', name, { metadata: { ownerReferences } });
  await place.workload('web');
  await place.rolledOut();
  const { data } = await place.secret('model-tls');
  await place.patch('Secret', 'web-tls', { data }); // renewed after its pods had started

  await place.certificate('web', { restartDependents: true }, { annotations: { 'outrigger.dev/adopt': 'true' } });
  for (const wait of ['1m', '1m']) await rig.sweep(wait);
  await place.delete('ConfigMap', 'old-owner');
  await eventually(async () => expect(await place.secret('witness')).toBeUndefined());
  expect([(await place.secret('web-tls')).data, await place.rolls(), rig.issued]).toEqual([data, { web: 0 }, 1]);
  await rig.sweep('61d');
  expect(await place.rolls()).toEqual({ web: 1 });
});

describe('Ingresses and Gateways', () => {
  const apply = (manifest) => place.apply(manifest);
  const names = async (secret = 'web-tls') => checkPair(await place.secret(secret)).subjectAltName;
  const annotations = { 'outrigger.dev/issuer': 'self', 'outrigger.dev/private-key-algorithm': 'ECDSA' };

  test('an annotated Ingress gets a certificate for its hosts, which follows it and goes with the annotation', async () => {
    await apply(ingressOf('a', annotations, ['a.example.com']));
    await rig.sweep();
    expect(await names()).toBe('DNS:a.example.com');
    await apply(ingressOf('b', annotations, ['b.example.com']));
    await rig.sweep('1m');
    expect(await names()).toBe('DNS:a.example.com, DNS:b.example.com');

    await place.issuer('other');
    for (const name of ['a', 'b'])
      await apply(ingressOf(name, { ...annotations, 'outrigger.dev/issuer': 'other' }, ['a.example.com']));
    await rig.sweep('1m');
    expect((await place.list('Certificate')).map(({ spec }) => spec.issuerRef.name)).toEqual(['other']);
    rig.writes = [];
    await rig.sweep('1m');
    expect(rig.writes).toEqual([]);

    for (const name of ['a', 'b']) await apply(ingressOf(name, {}, ['a.example.com']));
    await rig.sweep('1m');
    expect([await place.list('Certificate'), await names()]).toEqual([[], 'DNS:a.example.com']);
  });

  test("a Gateway's listeners get one, but not for another namespace or for TLS that it passes through", async () => {
    await installGateways(place);
    const listener = (hostname, ref, mode) => ({
      hostname,
      tls: { mode, certificateRefs: [{ name: 'web-tls', ...ref }] },
    });
    const listeners = [
      listener('*.example.com'),
      listener('far.example.org', { namespace: 'default' }),
      listener('raw.example.org', {}, 'Passthrough'),
    ];
    await apply({ ...GATEWAY, metadata: { name: 'edge', annotations }, spec: { listeners } });
    await rig.sweep();
    expect(await names()).toBe('DNS:*.example.com');
  });
});
