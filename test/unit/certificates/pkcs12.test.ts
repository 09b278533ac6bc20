import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { outdatedKeystores, readKeystores } from '../../../functions/certificates/certificate/keystores.js';
import { decodeKeystore, encodeKeystore } from '../../../functions/certificates/x509/pkcs12.js';

const { password, certificate, ...data } = JSON.parse(
  readFileSync('test/unit/certificates/keystores-0.1.0.json', 'utf8'),
);
const x509 = new X509Certificate(certificate);
const released = Buffer.from(data['keystore.p12'], 'base64');

test('the keystores of release 0.1.0 are up to date, so that an upgrade restarts no pod', async () => {
  const present = await readKeystores({ data }, password);
  const { key } = present['keystore.p12'];
  expect(x509.checkPrivateKey(key)).toBe(true);
  const wanted = { 'keystore.p12': { key, certificates: [x509.raw] }, 'truststore.p12': { certificates: [x509.raw] } };
  expect(outdatedKeystores(wanted, present)).toEqual([]);

  const swapped = { 'keystore.p12': present['truststore.p12'], 'truststore.p12': present['keystore.p12'] };
  expect(outdatedKeystores(wanted, swapped)).toHaveLength(2);
  const longer = { 'keystore.p12': { key, certificates: [x509.raw, x509.raw] } };
  expect(outdatedKeystores(longer, present)).toHaveLength(1);
});

test.each([
  ['is not ASCII', '密码 🔑'],
  ['is long', 'p'.repeat(2000)],
])('a keystore whose password %s opens with what was put in it', async (_, passphrase) => {
  const { key } = await decodeKeystore(released, password);
  const opened = await decodeKeystore(await encodeKeystore({ key, certificates: [x509.raw] }, passphrase), passphrase);
  expect([opened.key.equals(key), opened.certificates]).toEqual([true, [x509.raw]]);
});

test.each([
  ['another password', released, 'password'],
  ['a changed byte', released.map((byte, index) => (index === 400 ? byte ^ 1 : byte)), password],
  ['its end cut off', released.subarray(0, -9), password],
  ['no content', Buffer.alloc(0), password],
])('a keystore with %s does not open', async (_, bytes, passphrase) =>
  expect(await decodeKeystore(bytes, passphrase)).toBeUndefined(),
);

test('a keystore that asks for more iterations is not opened, since a tenant could ask for billions', async () => {
  const { key } = await decodeKeystore(released, password);
  const folder = mkdtempSync(join(tmpdir(), 'outrigger-'));
  const file = join(folder, 'pair.pem');
  writeFileSync(file, key.export({ format: 'pem', type: 'pkcs8' }) + certificate);
  const exported = (...flags) =>
    execFileSync('openssl', ['pkcs12', '-export', '-in', file, '-passout', 'pass:p', '-certpbe', 'NONE', ...flags]);
  try {
    expect(await decodeKeystore(exported('-iter', '2048'), 'p')).toBeDefined();
    expect(await decodeKeystore(exported('-iter', '4096'), 'p')).toBeUndefined();
  } finally {
    rmSync(folder, { recursive: true });
  }
});
