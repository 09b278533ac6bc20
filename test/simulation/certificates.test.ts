import { secretText } from '../../shared/kube/builtins.js';
import { KubeError } from '../../shared/kube/errors.js';
import { DAY } from '../../shared/time/duration.js';
import { base64 } from '../support/cluster.js';
import { checkPair, conditionOf } from '../support/invariants.js';
import { describeCertificate, openssl, verdictOn } from '../support/openssl.js';
import { Rig } from '../support/rig.js';

/** By no more than a hundredth of 90 days. */
const spreadBefore = (latest) => ({
  asymmetricMatch: (time) => time <= latest && new Date(latest) - new Date(time) <= 0.9 * DAY + 1000,
});

let rig, place;

beforeEach(async () => {
  rig = await Rig.create();
  place = rig.place;
  await place.issuer();
});

async function issue(spec, name = 'web') {
  await place.certificate(name, spec);
  await rig.sweep();
  expect(await place.ready(name)).toMatchObject({ status: 'True' });
  return place.secret(`${name}-tls`);
}

async function change(spec) {
  await place.patch('Certificate', 'web', { spec });
  await rig.reconcile('web');
  return place.secret('web-tls');
}

const status = async () => (await place.get('Certificate', 'web')).status;

describe('what is issued', () => {
  test("has cert-manager's defaults", async () => {
    const secret = await issue({ privateKey: undefined });
    expect(secret.type).toBe('kubernetes.io/tls');
    expect(secretText(secret, 'tls.key')).toMatch(/^-----BEGIN RSA PRIVATE KEY-----/);
    const text = describeCertificate(secretText(secret, 'tls.crt'));
    expect(text).toContain('Public-Key: (2048 bit)');
    expect(text).toMatch(/Key Usage: critical\s+Digital Signature, Key Encipherment\n/);
    expect(text).toContain('CA:FALSE');
    expect(await status()).toMatchObject({
      notBefore: '2030-01-01T00:00:00Z',
      renewalTime: spreadBefore('2030-03-02T00:00:00Z'),
      notAfter: '2030-04-01T00:00:00Z',
      serialNumber: checkPair(secret).serialNumber,
      revision: 1,
    });
    expect(verdictOn(secret, rig.now)).toBe('OK');
  });

  test('carries every type of name, the subject and the usages', async () => {
    const secret = await issue({
      commonName: 'Zoë, "the" server',
      subject: {
        organizations: ['Example'],
        countries: ['DE'],
        localities: ['Köln'],
        postalCodes: ['50667'],
        serialNumber: '7',
      },
      dnsNames: ['*.example.com', '_svc.example.com'],
      ipAddresses: ['10.0.0.1', 'fd00::1'],
      uris: ['spiffe://cluster.local/ns/Shop'],
      emailAddresses: ['ops@example.com'],
      otherNames: [{ oid: '1.3.6.1.4.1.311.20.2.3', utf8Value: 'upn@example.com' }],
      usages: ['digital signature', 'key agreement', 'server auth', 'client auth'],
    });
    const text = describeCertificate(secretText(secret, 'tls.crt'));
    expect(text).toContain('Subject: serialNumber=7,CN=Zoë\\, \\"the\\" server,O=Example,postalCode=50667,L=Köln,C=DE');
    expect(text.replace('othername: UPN::', 'othername: UPN:')).toContain(
      'DNS:*.example.com, DNS:_svc.example.com, email:ops@example.com, IP Address:10.0.0.1, IP Address:FD00:0:0:0:0:0:0:1, ' +
        'URI:spiffe://cluster.local/ns/Shop, othername: UPN:upn@example.com',
    );
    expect(text).toContain('Digital Signature, Key Agreement');
    expect(text).toContain('TLS Web Server Authentication, TLS Web Client Authentication');
  });

  test('has a literalSubject in the order written', async () => {
    const secret = await issue({ literalSubject: 'CN=web, OU=b,OU=a\\, c,dc=example,DC=com' });
    expect(describeCertificate(secretText(secret, 'tls.crt'))).toContain(
      'Subject: CN=web,OU=b,OU=a\\, c,DC=example,DC=com',
    );
  });

  test.each([
    [{ algorithm: 'RSA', size: 3072, encoding: 'PKCS8' }, 'PRIVATE KEY', '(3072 bit)', 'sha256WithRSAEncryption'],
    [{ algorithm: 'ECDSA' }, 'EC PRIVATE KEY', 'P-256', 'ecdsa-with-SHA256'],
    [{ algorithm: 'ECDSA', size: 384, encoding: 'PKCS8' }, 'PRIVATE KEY', 'P-384', 'ecdsa-with-SHA384'],
    [{ algorithm: 'ECDSA', size: 521 }, 'EC PRIVATE KEY', 'P-521', 'ecdsa-with-SHA512'],
    [{ algorithm: 'Ed25519', encoding: 'PKCS1' }, 'PRIVATE KEY', 'ED25519 Public-Key', 'ED25519'],
  ])('has the key %j', async (privateKey, header, key, signature) => {
    const secret = await issue({ privateKey });
    checkPair(secret);
    expect(secretText(secret, 'tls.key')).toMatch(new RegExp(`^-----BEGIN ${header}-----`));
    const text = describeCertificate(secretText(secret, 'tls.crt'));
    expect(text).toContain(key);
    expect(text).toContain(`Signature Algorithm: ${signature}`);
    expect(verdictOn(secret, rig.now, { flags: '-check_ss_sig' })).toBe('OK');
  });

  test('has each name once, however it is spelled, and is not issued again for a respelling', async () => {
    const secret = await issue({
      dnsNames: ['Web.Example.COM', 'web.example.com.', 'BÜCHER.example', 'xn--bcher-kva.example'],
      ipAddresses: [
        '2001:DB8::1',
        '2001:0db8:0000:0000:0000:0000:0000:0001',
        '::ffff:10.0.0.1',
        '10.0.0.1',
        '::FFFF:a00:1',
      ],
      emailAddresses: ['Ops@Example.com', 'Ops@example.COM'],
      uris: ['SPIFFE://Cluster.Local/ns/Shop', 'spiffe://cluster.local/ns/Shop'],
    });
    expect(checkPair(secret).subjectAltName).toBe(
      'DNS:web.example.com, DNS:xn--bcher-kva.example, email:Ops@example.com, IP Address:2001:DB8:0:0:0:0:0:1, ' +
        'IP Address:10.0.0.1, URI:spiffe://cluster.local/ns/Shop',
    );
    await change({
      dnsNames: ['bücher.example', 'WEB.example.com'],
      ipAddresses: ['10.0.0.1', '2001:db8:0::0:1'],
      duration: '2160h0m0s',
    });
    await rig.sweep('25h');
    expect(rig.issued).toBe(1);
    expect(await place.ready('web')).toMatchObject({ status: 'True' });
  });

  test('can last past 2049, where dates change their encoding', async () => {
    const secret = await issue({ duration: '36500d' });
    expect(verdictOn(secret, '2129-01-01')).toBe('OK');
    expect((await status()).notAfter).toBe('2129-12-08T00:00:00Z');
  });
});

describe('renewal', () => {
  test('comes at its renewal time and not before, with a new key', async () => {
    const first = await issue();
    rig.now = new Date((await status()).renewalTime);
    const notAfter = new Date(rig.now.getTime() + 90 * DAY).toISOString().replace('.000', '');
    rig.now = new Date(rig.now.getTime() - 1000);
    await rig.sweep();
    expect(rig.issued).toBe(1);
    await rig.sweep('1s');

    const second = await place.secret('web-tls');
    expect(checkPair(second).publicKey.equals(checkPair(first).publicKey)).toBe(false);
    expect(await status()).toMatchObject({ revision: 2, notAfter });
    expect(await place.eventReasons('web')).toEqual(['Issued', 'Renewed']);
  });

  test('keeps the key under rotationPolicy Never, and will not change its type', async () => {
    const first = await issue({ privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Never' } });
    await rig.sweep('61d');
    const second = await place.secret('web-tls');
    expect(second.data['tls.key']).toBe(first.data['tls.key']);
    expect(second.data['tls.crt']).not.toBe(first.data['tls.crt']);

    expect(await change({ privateKey: { algorithm: 'Ed25519' } })).toEqual(second);
    expect(await place.ready('web')).toMatchObject({ status: 'False', reason: 'KeyPinned' });
  });

  test('that fails leaves the last good certificate, and at its expiry Valid turns False', async () => {
    const good = await issue();
    rig.intercept = async ({ method, path }) => {
      if (method === 'PATCH' && path.includes('/secrets/')) throw new KubeError(500, 'down');
    };
    await rig.sweep('61d');
    expect(conditionOf(await place.get('Certificate', 'web'), 'Valid').status).toBe('True');
    expect(await place.ready('web')).toMatchObject({ status: 'False', reason: 'ReconcileFailed' });

    await rig.sweep('29d');
    expect(conditionOf(await place.get('Certificate', 'web'), 'Valid')).toMatchObject({
      status: 'False',
      reason: 'Expired',
    });
    expect(await place.secret('web-tls')).toEqual(good);
  });

  test('an expired certificate is not Ready, though nothing changed', async () => {
    const secret = await issue();
    await change({ suspend: true });
    await rig.sweep('89d23h59m');
    expect(await place.ready('web')).toMatchObject({ status: 'True' });
    await rig.sweep('1m');
    expect(await place.ready('web')).toMatchObject({ status: 'False', reason: 'Expired' });
    expect(await place.secret('web-tls')).toEqual(secret);

    await change({ suspend: null });
    expect(await place.ready('web')).toMatchObject({ status: 'True' });
  });
});

describe('a changed spec', () => {
  test.each([
    { dnsNames: ['other.example.com'] },
    { ipAddresses: ['10.0.0.1'] },
    { commonName: 'other' },
    { subject: { organizations: ['b', 'a'] } },
    { usages: ['client auth'] },
    { isCA: true },
    { duration: '30d' },
    { privateKey: { size: 384 } },
    { signatureAlgorithm: 'ECDSAWithSHA512' },
  ])('%j is issued, once', async (spec) => {
    await issue();
    checkPair(await change(spec));
    await rig.sweep('25h');
    expect(rig.issued).toBe(2);
    expect(await place.ready('web')).toMatchObject({ status: 'True', observedGeneration: 2 });
  });

  test('of encoding, renewBefore or template keeps the certificate', async () => {
    const before = await issue();
    const after = await change({
      privateKey: { encoding: 'PKCS8' },
      renewBefore: '10d',
      secretTemplate: { labels: { team: 'shop' } },
    });
    expect(checkPair(after).serialNumber).toBe(checkPair(before).serialNumber);
    expect(secretText(after, 'tls.key')).toMatch(/^-----BEGIN PRIVATE KEY-----/);
    expect((await status()).renewalTime).toEqual(spreadBefore('2030-03-22T00:00:00Z'));
  });

  test("of template removes its own keys, and nobody else's", async () => {
    await issue({ secretTemplate: { labels: { a: '1', b: '2' }, annotations: { note: 'x' } } });
    await place.patch('Secret', 'web-tls', {
      metadata: { labels: { theirs: 'yes' } },
      data: { extra: base64('kept') },
    });
    expect((await change({ secretTemplate: { labels: { a: null, b: '3' } } })).metadata.labels).toEqual({
      'app.kubernetes.io/managed-by': 'outrigger',
      b: '3',
      theirs: 'yes',
    });
    const secret = await change({ secretTemplate: null });
    expect(Object.keys(secret.metadata.annotations)).toEqual([
      'outrigger.dev/certificate-name',
      'outrigger.dev/kept-keys',
      'outrigger.dev/revision',
    ]);
    expect(secretText(secret, 'extra')).toBe('kept');
  });

  test.each([
    ['a name that only IDNA finds wrong', { dnsNames: ['a\u200d.example.com'] }, 'InvalidSpec', 'spec.dnsNames.0'],
    [
      'a signature that the key cannot make',
      { signatureAlgorithm: 'SHA256WithRSA' },
      'WrongSignatureAlgorithm',
      'Remove',
    ],
    ['an issuer that is missing', { issuerRef: { name: 'nobody' }, commonName: 'x' }, 'IssuerNotFound', 'Create it'],
  ])('to %s keeps the last good certificate', async (_, spec, reason, remedy) => {
    const good = await issue();
    expect(await change(spec)).toEqual(good);
    expect(await place.ready('web')).toMatchObject({
      status: 'False',
      reason,
      message: expect.stringContaining(remedy),
    });
  });
});

describe('repair', () => {
  const stranger = () =>
    openssl('req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=x -keyout k -out c', {}, [
      'c',
      'k',
    ]).files.map(base64);

  test.each([
    ['is deleted', () => place.delete('Secret', 'web-tls')],
    [
      'has garbage for a certificate',
      () => place.patch('Secret', 'web-tls', { data: { 'tls.crt': base64('garbage') } }),
    ],
    [
      'has half a certificate',
      ({ data }) => place.patch('Secret', 'web-tls', { data: { 'tls.crt': data['tls.crt'].slice(0, 400) } }),
    ],
    ['has an empty key', () => place.patch('Secret', 'web-tls', { data: { 'tls.key': '' } })],
    ["has another's key", () => place.patch('Secret', 'web-tls', { data: { 'tls.key': stranger()[1] } })],
    [
      "has another's pair",
      () => {
        const [crt, key] = stranger();
        return place.patch('Secret', 'web-tls', { data: { 'tls.crt': crt, 'tls.key': key } });
      },
    ],
  ])('issues again when the Secret %s', async (_, damage) => {
    await damage(await issue());
    await rig.sweep('1m');
    expect(checkPair(await place.secret('web-tls')).subjectAltName).toBe('DNS:web.example.com');
    expect(await status()).toMatchObject({ revision: 2 });
  });

  test.each([
    ['ca.crt', { data: { 'ca.crt': null } }],
    ['all its labels and annotations', { metadata: { labels: null, annotations: null } }],
  ])('keeps the certificate when the Secret has only lost %s', async (_, patch) => {
    const { data, metadata } = await issue();
    await place.patch('Secret', 'web-tls', patch);
    await rig.sweep('1m');
    expect(await place.secret('web-tls')).toMatchObject({
      data,
      metadata: { labels: metadata.labels, annotations: metadata.annotations },
    });
    expect(rig.issued).toBe(1);
  });

  test('says so when the Secret is immutable', async () => {
    await issue();
    await place.patch('Secret', 'web-tls', { immutable: true });
    await rig.sweep('61d');
    expect(await place.ready('web')).toMatchObject({ status: 'False', reason: 'SecretImmutable' });
    await place.delete('Secret', 'web-tls');
    await rig.sweep('1m');
    expect(await place.ready('web')).toMatchObject({ status: 'True' });
  });
});

describe('two Certificates with one secretName', () => {
  const owner = async () => (await place.secret('one')).metadata.annotations['outrigger.dev/certificate-name'];
  let winner, loser;

  beforeEach(async () => {
    for (const name of ['a', 'b'])
      await place.certificate(name, { secretName: 'one', deletionPolicy: name === 'b' ? 'Delete' : undefined });
    await Promise.all(['a', 'b'].map((name) => rig.invoke(rig.hint(name))));
    await rig.drain();
    winner = await owner();
    loser = winner === 'a' ? 'b' : 'a';
  });

  test('one owns it, and the other says so', async () => {
    await rig.sweep('25h');
    expect(rig.issued).toBe(1);
    expect(await place.ready(winner)).toMatchObject({ status: 'True' });
    expect(await place.ready(loser)).toMatchObject({
      status: 'False',
      message: expect.stringContaining(`belongs to Certificate ${winner}`),
    });
  });

  test('the other does not take it while it is being repaired', async () => {
    await place.delete('Secret', 'one');
    await rig.reconcile(loser);
    await rig.sweep('1m');
    expect(await owner()).toBe(winner);
  });

  test('deleting the other leaves it', async () => {
    await place.patch('Certificate', loser, { spec: { deletionPolicy: 'Delete' } });
    await rig.reconcile(loser);
    await place.delete('Certificate', loser);
    await rig.reconcile(loser);
    expect(await place.get('Certificate', loser)).toBeUndefined();
    expect(await owner()).toBe(winner);
  });

  test.each([
    ['is deleted', () => place.delete('Certificate', winner)],
    ['moves on', () => place.patch('Certificate', winner, { spec: { secretName: 'two' } })],
  ])('the other gets it, with no sweep, when the owner %s', async (_, cause) => {
    await cause();
    await rig.reconcile(winner);
    await rig.reconcile(winner);
    expect(await place.ready(loser)).toMatchObject({ status: 'True' });
    expect(checkPair(await place.secret('one')).subjectAltName).toBe(`DNS:${loser}.example.com`);
  });
});

describe("a Secret that is not Outrigger's", () => {
  let theirs;

  beforeEach(async () => {
    const { metadata } = await place.create('ConfigMap', 'parent');
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'parent', uid: metadata.uid }];
    theirs = await place.create('Secret', 'web-tls', {
      metadata: { ownerReferences },
      stringData: { password: 'theirs' },
    });
    await place.certificate('web');
    await rig.sweep();
  });

  test('is left alone, shows in Ready, and heals when it goes', async () => {
    expect(await place.secret('web-tls')).toEqual(theirs);
    expect(conditionOf(await place.get('Certificate', 'web'), 'Stalled')).toMatchObject({ reason: 'SecretConflict' });
    await place.delete('Secret', 'web-tls');
    await rig.sweep('1m');
    expect(await place.ready('web')).toMatchObject({ status: 'True' });
  });

  test('is taken over when asked, with its other keys and without its old owner', async () => {
    await place.patch('Certificate', 'web', { metadata: { annotations: { 'outrigger.dev/adopt': 'true' } } });
    await rig.reconcile('web');
    const secret = await place.secret('web-tls');
    checkPair(secret);
    expect(secretText(secret, 'password')).toBe('theirs');
    expect(secret.metadata.ownerReferences).toBeUndefined();
  });
});

test('a Certificate that is deleted and applied again keeps its certificate', async () => {
  const secret = await issue();
  await place.delete('Certificate', 'web');
  await rig.sweep();
  expect(await issue()).toEqual(secret);
});

test('a name of 253 characters works', async () => {
  const name = Array(4).fill('a'.repeat(62)).join('.') + 'b'.repeat(2);
  await place.certificate(name, { secretName: name, dnsNames: undefined, ipAddresses: ['10.0.0.1'] });
  await rig.reconcile(name);
  expect(await place.ready(name)).toMatchObject({ status: 'True' });
  expect(await place.eventReasons(name)).toEqual(['Issued']);
});
