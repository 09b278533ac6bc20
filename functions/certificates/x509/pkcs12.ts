import { createCipheriv, createHash, createHmac, type KeyObject, pbkdf2Sync } from 'node:crypto';
import * as asn1 from 'asn1js';
import type { ParsedCertificate } from './certificate.js';

// RFC 7292, with AES-256 and SHA-256 as OpenSSL 3 and Java 17 write it. Salts follow from the content,
// so the same content gives the same bytes, and a keystore that is stale or damaged shows by comparing.

const ITERATIONS = 2048;
const OIDS = {
  data: '1.2.840.113549.1.7.1',
  shroudedKeyBag: '1.2.840.113549.1.12.10.1.2',
  certBag: '1.2.840.113549.1.12.10.1.3',
  x509: '1.2.840.113549.1.9.22.1',
  friendlyName: '1.2.840.113549.1.9.20',
  localKeyId: '1.2.840.113549.1.9.21',
  trustedByJava: '2.16.840.1.113894.746875.1.1',
  anyUsage: '2.5.29.37.0',
  pbes2: '1.2.840.113549.1.5.13',
  pbkdf2: '1.2.840.113549.1.5.12',
  hmacWithSha256: '1.2.840.113549.2.9',
  aes256: '2.16.840.1.101.3.4.1.42',
  sha256: '2.16.840.1.101.3.4.2.1',
};

type Node = asn1.BaseBlock;
const sequence = (...value: Node[]) => new asn1.Sequence({ value });
const oid = (name: keyof typeof OIDS) => new asn1.ObjectIdentifier({ value: OIDS[name] });
const octets = (bytes: Uint8Array) => new asn1.OctetString({ valueHex: new Uint8Array(bytes) });
const integer = (value: number) => new asn1.Integer({ value });
const explicit = (node: Node) => new asn1.Constructed({ idBlock: { tagClass: 3, tagNumber: 0 }, value: [node] });
const bytesOf = (node: Node): Buffer => Buffer.from(node.toBER());
const data = (bytes: Buffer) => sequence(oid('data'), explicit(octets(bytes)));
const attribute = (name: keyof typeof OIDS, value: Node) => sequence(oid(name), new asn1.Set({ value: [value] }));
const alias = (value: string) => attribute('friendlyName', new asn1.BmpString({ value }));
const sha256 = (bytes: Buffer): Buffer => createHash('sha256').update(bytes).digest();

const bag = (type: keyof typeof OIDS, value: Node, attributes: Node[]) =>
  sequence(oid(type), explicit(value), ...(attributes.length > 0 ? [new asn1.Set({ value: attributes })] : []));

const certificateBag = ({ x509 }: ParsedCertificate, attributes: Node[] = []) =>
  bag('certBag', sequence(oid('x509'), explicit(octets(x509.raw))), attributes);

function shrouded(key: KeyObject, password: string, certificate: Buffer): Node {
  const plain = key.export({ format: 'der', type: 'pkcs8' });
  const seed = createHmac('sha256', plain).update(certificate).update(password).digest();
  const [salt, iv] = [seed.subarray(0, 16), seed.subarray(16)];
  const cipher = createCipheriv('aes-256-cbc', pbkdf2Sync(password, salt, ITERATIONS, 32, 'sha256'), iv);
  const derivation = sequence(octets(salt), integer(ITERATIONS), sequence(oid('hmacWithSha256'), new asn1.Null()));
  const scheme = sequence(sequence(oid('pbkdf2'), derivation), sequence(oid('aes256'), octets(iv)));
  return sequence(sequence(oid('pbes2'), scheme), octets(Buffer.concat([cipher.update(plain), cipher.final()])));
}

/** The RFC's own derivation, for a key of one block. */
function macKeyOf(password: string, salt: Buffer): Buffer {
  const [BLOCK, FOR_MAC] = [64, 3];
  const repeated = (bytes: Buffer) => Buffer.alloc(BLOCK * Math.ceil(bytes.length / BLOCK), bytes);
  let key: Buffer = Buffer.concat([
    Buffer.alloc(BLOCK, FOR_MAC),
    repeated(salt),
    repeated(Buffer.from(`${password}\0`, 'utf16le').swap16()),
  ]);
  for (let round = 0; round < ITERATIONS; round++) key = sha256(key);
  return key;
}

function sealed(bags: Node[], password: string): Buffer {
  const content = bytesOf(sequence(data(bytesOf(sequence(...bags)))));
  const salt = sha256(content).subarray(0, 16);
  const mac = createHmac('sha256', macKeyOf(password, salt)).update(content).digest();
  const seal = sequence(
    sequence(sequence(oid('sha256'), new asn1.Null()), octets(mac)),
    octets(salt),
    integer(ITERATIONS),
  );
  return bytesOf(sequence(integer(3), data(content), seal));
}

export function keystoreOf(
  key: KeyObject,
  leaf: ParsedCertificate,
  chain: ParsedCertificate[],
  password: string,
): Buffer {
  const id = () => [attribute('localKeyId', octets(sha256(leaf.x509.raw).subarray(0, 20)))];
  const keyBag = bag('shroudedKeyBag', shrouded(key, password, leaf.x509.raw), id());
  return sealed([keyBag, certificateBag(leaf, id()), ...chain.map((each) => certificateBag(each))], password);
}

export const truststoreOf = (roots: ParsedCertificate[], password: string): Buffer =>
  sealed(
    roots.map((root, index) =>
      certificateBag(root, [alias(`ca-${index + 1}`), attribute('trustedByJava', oid('anyUsage'))]),
    ),
    password,
  );
