import { X509Certificate } from 'node:crypto';
import { DeleteSecretCommand, PutSecretValueCommand, RestoreSecretCommand } from '@aws-sdk/client-secrets-manager';
import { secretText } from '../../shared/kube/builtins.js';
import { base64, Place, uniqueName } from '../support/cluster.js';
import { checkPair } from '../support/invariants.js';
import { describeCertificate, openssl, verdictOn } from '../support/openssl.js';
import { Rig, secretsManager } from '../support/rig.js';

let rig, place;

beforeEach(async () => {
  rig = await Rig.create();
  place = rig.place;
});

const subjectsIn = (pem) =>
  pem.match(/-----BEGIN[^]+?END CERTIFICATE-----/g).map((block) => new X509Certificate(block).subject);

/** A CA Certificate NAME signed by `parent`, and an Issuer NAME over it. */
async function ca(name, parent, spec = {}, issuerSpec = {}) {
  await place.certificate(name, {
    isCA: true,
    commonName: name,
    dnsNames: undefined,
    duration: '3650d',
    issuerRef: { name: parent },
    ...spec,
  });
  await place.issuer(name, { ca: { secretName: `${name}-tls`, ...issuerSpec } });
}

const leaf = (issuer, spec = {}) => place.certificate('web', { issuerRef: { name: issuer }, ...spec });
const statusOf = async (name, kind = 'Certificate') => (await place.get(kind, name)).status;

describe('a CA in a Secret', () => {
  beforeEach(() => place.issuer());

  test('signs through intermediates, whatever the order of events, with no sweep', async () => {
    await leaf('middle');
    await ca(
      'middle',
      'root',
      { privateKey: { algorithm: 'Ed25519' } },
      { ocspServers: ['http://ocsp.example.com'], crlDistributionPoints: ['http://crl.example.com/1'] },
    );
    await ca('root', 'self', { privateKey: { algorithm: 'RSA' } });
    for (const name of ['web', 'middle', 'root']) await rig.reconcile(name);

    const secret = await place.secret('web-tls');
    expect(subjectsIn(secretText(secret, 'tls.crt'))).toEqual([undefined, 'CN=middle']);
    expect(subjectsIn(secretText(secret, 'ca.crt'))).toEqual(['CN=root']);
    expect(verdictOn(secret, rig.now)).toBe('OK');
    expect(describeCertificate(secretText(secret, 'tls.crt'))).toMatch(
      /URI:http:\/\/crl.example.com\/1[^]+OCSP - URI:http:\/\/ocsp.example.com/,
    );
    expect(rig.issued).toBe(3);
  });

  test('is never outlived by a leaf, which is not renewed in vain, and follows when the CA is', async () => {
    await ca('root', 'self', { duration: '10d', privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Never' } });
    await ca('middle', 'root');
    await leaf('middle');
    await rig.sweep();
    await place.patch('Certificate', 'root', { spec: { suspend: true } });
    for (const name of ['middle', 'web']) expect((await statusOf(name)).notAfter).toBe('2030-01-11T00:00:00Z');
    expect(await place.ready('web')).toMatchObject({ status: 'True', reason: 'LimitedByCA' });

    for (const step of ['7d', '2d', '23h', '59m']) await rig.sweep(step);
    expect(rig.issued).toBe(3);
    await rig.sweep('1m');
    expect(await place.ready('web')).toMatchObject({
      status: 'False',
      message: expect.stringContaining('expired at 2030-01-11'),
    });
    expect(await place.ready('root', 'Issuer')).toMatchObject({ status: 'False', reason: 'CAExpired' });

    await place.patch('Certificate', 'root', { spec: { suspend: null, duration: '365d' } });
    await rig.reconcile('root');
    expect((await statusOf('web')).notAfter).toBe('2030-04-11T00:00:00Z');
    expect(verdictOn(await place.secret('web-tls'), rig.now)).toBe('OK');
  });

  test('that is shortened has its leaves shortened too', async () => {
    await ca('root', 'self', { privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Never' } });
    await leaf('root');
    await rig.sweep();
    await place.patch('Certificate', 'root', { spec: { duration: '5d' } });
    await rig.reconcile('root');
    expect((await statusOf('web')).notAfter).toBe('2030-01-06T00:00:00Z');
  });

  test('that gets a new key has its leaves issued again at once', async () => {
    await ca('root', 'self');
    await leaf('root');
    await rig.sweep();
    await place.delete('Secret', 'root-tls');
    await rig.sweep('1m');
    const ca_ = secretText(await place.secret('root-tls'), 'tls.crt');
    expect(verdictOn(await place.secret('web-tls'), rig.now, { ca: ca_ })).toBe('OK');
  });

  test('has name constraints, and signs nothing outside them', async () => {
    const permitted = {
      dnsDomains: ['Example.com'],
      ipRanges: ['10.0.0.0/8', 'FD00::/8'],
      emailAddresses: ['example.com'],
      uriDomains: ['.example.com'],
    };
    await ca('root', 'self', {
      nameConstraints: { critical: true, permitted, excluded: { dnsDomains: ['bad.example.com'] } },
    });
    await leaf('root', { ipAddresses: ['10.1.1.1', 'fd00::1'] });
    await place.certificate('bad', { issuerRef: { name: 'root' } });
    await rig.sweep();
    expect(verdictOn(await place.secret('web-tls'), rig.now)).toBe('OK');
    expect(await place.ready('bad')).toMatchObject({
      reason: 'NotAllowed',
      message: expect.stringContaining('forbid "bad.example.com"'),
    });
    expect(rig.issued).toBe(2);
  });

  test('that was kept when its Certificate went is not overwritten by another, unless that adopts it', async () => {
    await ca('root', 'self');
    await rig.sweep();
    const kept = await place.secret('root-tls');
    await place.delete('Certificate', 'root');
    await place.certificate('typo', { secretName: 'root-tls' });
    await rig.sweep();
    expect(await place.ready('typo')).toMatchObject({
      reason: 'SecretConflict',
      message: expect.stringContaining('holds a CA'),
    });
    expect(await place.secret('root-tls')).toEqual(kept);

    await place.patch('Certificate', 'typo', { metadata: { annotations: { 'outrigger.dev/adopt': 'true' } } });
    for (const wait of ['0s', '1s']) await rig.sweep(wait);
    expect(await place.ready('typo')).toMatchObject({ status: 'True' });
  });

  test('signs a leaf again when only its commonName is removed', async () => {
    await ca('root', 'self');
    await leaf('root', { commonName: 'web.example.com' });
    await rig.sweep();
    await place.patch('Certificate', 'web', { spec: { commonName: null } });
    await rig.sweep();
    expect(checkPair(await place.secret('web-tls')).subject).toBeUndefined();
  });
});

describe('a CA made elsewhere', () => {
  const make = (extra = '') =>
    openssl(`req -x509 -newkey rsa:2048 -noenc -days 7300 -subj /O=Elsewhere/CN=Root -keyout k -out c${extra}`, {}, [
      'c',
      'k',
    ]).files;
  const [crt, key] = make();

  async function issueWith(files, spec) {
    await place.create('Secret', 'ca', {
      data: Object.fromEntries(Object.entries(files).map(([name, text]) => [name, base64(text)])),
    });
    await place.issuer('ca', { ca: { secretName: 'ca' } });
    await leaf('ca', spec);
    await rig.sweep();
  }

  test.each([
    ['as OpenSSL writes it', (text) => text],
    ['with CRLF and a BOM', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
    ['with text around it and no last newline', (text) => `Bag Attributes\n  friendlyName: ca\n${text.trimEnd()}`],
  ])('signs, %s', async (_, vary) => {
    await issueWith({ 'tls.crt': vary(crt), 'tls.key': vary(key) });
    const secret = await place.secret('web-tls');
    expect(secretText(secret, 'ca.crt')).toBe(crt);
    expect(verdictOn(secret, rig.now, { flags: '-check_ss_sig' })).toBe('OK');
  });

  test.each([
    ['no key', () => ({ 'tls.crt': crt }), 'no readable private key'],
    [
      'a locked key',
      () => ({ 'tls.crt': crt, 'tls.key': openssl('pkey -in k -aes128 -passout pass:x', { k: key }).text }),
      'without a passphrase',
    ],
    ['no certificate', () => ({ 'tls.key': key }), 'no readable certificate'],
    ["another's key", () => ({ 'tls.crt': crt, 'tls.key': make()[1] }), 'does not belong'],
    ['too many certificates', () => ({ 'tls.crt': crt.repeat(201), 'tls.key': key }), 'more than 200'],
    [
      'a certificate that is no CA',
      () => {
        const [leafCrt, leafKey] = make(' -addext basicConstraints=CA:FALSE');
        return { 'tls.crt': leafCrt, 'tls.key': leafKey };
      },
      'isCA: true',
    ],
  ])('with %s shows in Ready, and heals', async (_, files, remedy) => {
    await issueWith(files());
    const message = expect.stringContaining(remedy);
    expect(await place.ready('ca', 'Issuer')).toMatchObject({ status: 'False', reason: 'InvalidCA', message });
    expect(await place.ready('web')).toMatchObject({ status: 'False', reason: 'IssuerNotReady', message });
    expect(await place.secret('web-tls')).toBeUndefined();

    await place.patch('Secret', 'ca', { data: { 'tls.crt': base64(crt), 'tls.key': base64(key) } });
    await rig.sweep('1m');
    expect(await place.ready('web')).toMatchObject({ status: 'True' });
  });

  test('with a path length of 0 signs no CA', async () => {
    const [limitedCrt, limitedKey] = make(' -addext basicConstraints=CA:TRUE,pathlen:0');
    await issueWith({ 'tls.crt': limitedCrt, 'tls.key': limitedKey }, { isCA: true });
    expect(await place.ready('web')).toMatchObject({
      reason: 'NotAllowed',
      message: expect.stringContaining('path length'),
    });
  });

  test("for a ClusterIssuer is read from outrigger-system, never from the Certificate's namespace", async () => {
    const name = place.namespace;
    const data = { 'tls.crt': base64(crt), 'tls.key': base64(key) };
    await place.create('Secret', name, { data });
    await place.create('ClusterIssuer', name, { spec: { ca: { secretName: name } } });
    await place.certificate('web', { issuerRef: { kind: 'ClusterIssuer', name, group: 'cert-manager.io' } });
    await rig.sweep();
    expect((await place.ready('web')).message).toContain(`Secret outrigger-system/${name} does not exist`);

    const system = new Place(place.state, place.alias, 'outrigger-system');
    await system.create('Secret', name, { data });
    system.connection.close();
    await rig.sweep('1m');
    expect(await place.ready('web')).toMatchObject({ status: 'True' });
  });
});

describe('a managed CA', () => {
  const managedCA = { commonName: 'Managed Root', duration: '300d' };
  let id;

  beforeEach(async () => {
    await place.issuer('managed', { managedCA });
    await leaf('managed');
    await rig.sweep();
    id = (await statusOf('managed', 'Issuer')).secretId;
  });

  test('has its key in Secrets Manager, outside the names that belong to namespaces, and nowhere in the cluster', async () => {
    const secret = await place.secret('web-tls');
    expect(verdictOn(secret, rig.now)).toBe('OK');
    expect(await statusOf('managed', 'Issuer')).toMatchObject({
      subject: 'CN=Managed Root',
      caCertificate: secretText(secret, 'ca.crt'),
      secretId: `outrigger-ca/engine-tests/${rig.cluster.alias}/issuers/${place.namespace}/managed/root`,
    });
    expect((await rig.keyStore.read(id)).certificate).toBe(secretText(secret, 'ca.crt'));
    expect((await place.list('Secret')).map(({ metadata }) => metadata.name)).toEqual(['web-tls']);
  });

  test('is renewed with the same key, so that old and new trust each other', async () => {
    await rig.sweep('199d');
    const before = await place.secret('web-tls');
    await rig.sweep('1d');
    const after = await place.secret('web-tls');

    expect((await statusOf('managed', 'Issuer')).notAfter).toBe('2031-05-16T00:00:00Z');
    expect(after.data['ca.crt']).not.toBe(before.data['ca.crt']);
    expect(checkPair(after).serialNumber).toBe(checkPair(before).serialNumber);
    expect(verdictOn(after, rig.now)).toBe('OK');
    await rig.sweep('59d');
    expect(verdictOn(await place.secret('web-tls'), rig.now, { ca: secretText(before, 'ca.crt') })).toBe('OK');
  });

  test('comes back, with the same key, after it has expired unattended', async () => {
    const { privateKey } = await rig.keyStore.read(id);
    await rig.sweep('400d');
    expect(verdictOn(await place.secret('web-tls'), rig.now)).toBe('OK');
    expect((await rig.keyStore.read(id)).privateKey).toBe(privateKey);
  });

  test('survives the deletion of its issuer, and is not replaced for a different name', async () => {
    const secret = await place.secret('web-tls');
    const reapply = async (spec) => {
      await place.delete('Issuer', 'managed');
      await rig.sweep();
      expect(await place.ready('web')).toMatchObject({ reason: 'IssuerNotFound' });
      await place.issuer('managed', { managedCA: spec });
      await rig.sweep();
    };
    await reapply({ commonName: 'Another Root' });
    expect(await place.ready('managed', 'Issuer')).toMatchObject({
      reason: 'CAMismatch',
      message: expect.stringContaining('"Managed Root"'),
    });
    await reapply(managedCA);
    expect(await place.ready('managed', 'Issuer')).toMatchObject({ status: 'True' });
    expect(await place.secret('web-tls')).toEqual(secret);
  });

  test('that is scheduled for deletion says how to restore it, and heals', async () => {
    await secretsManager.send(new DeleteSecretCommand({ SecretId: id }));
    await rig.sweep('1h');
    expect((await place.ready('web')).message).toContain(`restore-secret --secret-id ${id}`);
    await secretsManager.send(new RestoreSecretCommand({ SecretId: id }));
    await rig.sweep('5m');
    expect(await place.ready('web')).toMatchObject({ status: 'True' });
    expect(rig.issued).toBe(1);
  });

  test('that is lost is not quietly replaced', async () => {
    const secret = await place.secret('web-tls');
    await secretsManager.send(new DeleteSecretCommand({ SecretId: id, ForceDeleteWithoutRecovery: true }));
    for (const step of ['1h', '1h', '61d']) await rig.sweep(step);
    expect(await place.ready('managed', 'Issuer')).toMatchObject({ status: 'False', reason: 'CALost' });
    expect(await rig.keyStore.read(id)).toBe('absent');
    expect(await place.secret('web-tls')).toEqual(secret);
  });

  test('that is unreadable is reported without being quoted', async () => {
    await secretsManager.send(new PutSecretValueCommand({ SecretId: id, SecretString: 'hunter2 is not JSON' }));
    await rig.sweep('1h');
    expect((await place.ready('managed', 'Issuer')).message).toContain('does not hold a CA');
    expect(JSON.stringify([rig.telemetry.lines, await place.list('Issuer'), await place.list('Event')])).not.toContain(
      'hunter2',
    );
  });

  test("is not made again while a predecessor's can still be restored", async () => {
    const { caCertificate } = await statusOf('managed', 'Issuer');
    await secretsManager.send(new DeleteSecretCommand({ SecretId: id }));
    await place.delete('Issuer', 'managed');
    await place.issuer('managed', { managedCA });
    const next = new Rig(place, { cluster: { predecessor: rig.cluster.alias } });
    await next.sweep();
    expect(await place.ready('managed', 'Issuer')).toMatchObject({ reason: 'CADeleted' });
    await secretsManager.send(new RestoreSecretCommand({ SecretId: id }));
    await next.sweep('5m');
    expect(await statusOf('managed', 'Issuer')).toMatchObject({ caCertificate });
  });

  test.each([
    ['is inherited by a cluster that names this one as its predecessor', true],
    ['is not shared with any other cluster', false],
  ])('%s', async (_, inherits) => {
    const { caCertificate } = await statusOf('managed', 'Issuer');
    await place.delete('Issuer', 'managed');
    await place.issuer('managed', { managedCA });
    const next = new Rig(place, {
      cluster: { alias: uniqueName('next'), predecessor: inherits ? rig.cluster.alias : undefined },
    });
    await next.sweep();
    expect((await statusOf('managed', 'Issuer')).caCertificate === caCertificate).toBe(inherits);
    expect(await place.ready('web')).toMatchObject({ status: 'True' });
  });
});

test('a ClusterIssuer signs a CA or a name only as allow says, and heals when it does', async () => {
  const name = place.namespace;
  const issuerRef = { kind: 'ClusterIssuer', name };
  await place.create('ClusterIssuer', name, { spec: { managedCA: { commonName: 'Root' } } });
  await place.certificate('sub', { issuerRef, isCA: true });
  await place.certificate('web', { issuerRef });
  await place.certificate('responder', { issuerRef, usages: ['ocsp signing'] });
  await rig.sweep();
  expect(await place.ready('sub')).toMatchObject({
    reason: 'NotAllowed',
    message: expect.stringContaining('allow.isCA'),
  });
  expect([await place.secret('sub-tls'), await place.secret('responder-tls')]).toEqual([undefined, undefined]);
  expect(await place.ready('web')).toMatchObject({ status: 'True' });

  await place.patch('ClusterIssuer', name, { spec: { allow: { isCA: true, dnsNames: ['*.{namespace}.svc'] } } });
  await rig.reconcile(name, 'ClusterIssuer');
  expect(await place.ready('sub')).toMatchObject({ status: 'True' });
  expect(await place.ready('web')).toMatchObject({
    reason: 'NotAllowed',
    message: expect.stringContaining('"web.example.com"'),
  });
});
