import { createPrivateKey, generateKeyPair, type KeyObject } from 'node:crypto';
import { promisify } from 'node:util';
import { memoized } from '../../../shared/memoized.js';

export type KeyAlgorithm = 'RSA' | 'ECDSA' | 'Ed25519';

export interface KeyType {
  algorithm: KeyAlgorithm;
  size: number;
}

const CURVES: Record<number, string> = { 256: 'prime256v1', 384: 'secp384r1', 521: 'secp521r1' };

export function keyTypeFor({ algorithm = 'RSA', size }: Partial<KeyType> = {}): KeyType {
  if (algorithm === 'Ed25519') return { algorithm, size: 256 };
  return { algorithm, size: size ?? (algorithm === 'RSA' ? 2048 : 256) };
}

/** Undefined for a key that Outrigger cannot sign with. */
export function keyTypeOf({ asymmetricKeyType, asymmetricKeyDetails: details }: KeyObject): KeyType | undefined {
  if (asymmetricKeyType === 'rsa') return { algorithm: 'RSA', size: details?.modulusLength ?? 0 };
  if (asymmetricKeyType === 'ed25519') return { algorithm: 'Ed25519', size: 256 };
  const size = Object.keys(CURVES).find((bits) => CURVES[Number(bits)] === details?.namedCurve);
  return size ? { algorithm: 'ECDSA', size: Number(size) } : undefined;
}

export function nameOfKeyType(type: KeyType | undefined): string {
  if (!type) return 'an unsupported type';
  return type.algorithm === 'Ed25519' ? type.algorithm : `${type.algorithm} ${type.size}`;
}

export const isOfType = (key: KeyObject, type: KeyType): boolean =>
  nameOfKeyType(keyTypeOf(key)) === nameOfKeyType(type);

export async function generateKey({ algorithm, size }: KeyType): Promise<KeyObject> {
  const generate = promisify(generateKeyPair);
  if (algorithm === 'RSA') return (await generate('rsa', { modulusLength: size })).privateKey;
  if (algorithm === 'ECDSA') return (await generate('ec', { namedCurve: CURVES[size] ?? '' })).privateKey;
  return (await generate('ed25519')).privateKey;
}

/** OpenSSL takes a millisecond to read a key, and an Issuer's is read for each of its Certificates. */
export const parseKey = memoized((pem): KeyObject | undefined => {
  try {
    return createPrivateKey(pem.replace(/^\uFEFF/, ''));
  } catch {
    return undefined;
  }
}, 16);

/** As in cert-manager, PKCS1 means each algorithm's traditional form. Ed25519 has none. */
export function encodeKey(key: KeyObject, encoding: 'PKCS1' | 'PKCS8' = 'PKCS1'): string {
  const traditional = key.asymmetricKeyType === 'rsa' ? 'pkcs1' : key.asymmetricKeyType === 'ec' ? 'sec1' : 'pkcs8';
  return key.export({ format: 'pem', type: encoding === 'PKCS1' ? traditional : 'pkcs8' }).toString();
}
