import type { KeyObject } from 'node:crypto';
import type { Why } from '../../../shared/sdk/core.js';
import { earliest, timestamp } from '../../../shared/time/clock.js';
import {
  certificateBlocks,
  isSelfSigned,
  isSignedBy,
  MAX_CERTIFICATES,
  parseCertificate,
  type ParsedCertificate,
} from '../x509/certificate.js';
import { keyTypeOf, parseKey } from '../x509/keys.js';
import { KEY_USAGES } from '../x509/usages.js';

/** A CA as it is stored, in PEM. */
export interface CAFiles {
  /** The CA's certificate, optionally followed by its chain. */
  certificate: string;
  privateKey: string;
  /** More certificates from which to complete the chain. */
  roots?: string;
  /** In the first stage of a rollover: the new root, which is trusted but does not sign yet. */
  next?: { certificate: string; privateKey: string };
  /** In the second stage of a rollover: the old root's certificate, which is still trusted but no longer signs. */
  retiring?: string;
  generation?: number;
  /** When the last rollover ended. */
  rolledAt?: number;
}

/** A CA that has been checked and can sign. */
export interface Authority {
  certificate: ParsedCertificate;
  key: KeyObject;
  /** From the CA's own certificate up to the highest that is known. */
  chain: ParsedCertificate[];
  /** The top of the chain, which goes into ca.crt. */
  root: ParsedCertificate;
  /** The period in which every certificate in the chain is valid. */
  notBefore: Date;
  notAfter: Date;
}

/** Validates a stored CA. `location` says where it is stored, for the message. */
export function authorityIn(files: CAFiles, location: string): Authority | Why {
  const invalid = (problem: string): Why => ({ reason: 'InvalidCA', message: `${location} ${problem}` });

  const blocks = certificateBlocks(files.certificate + (files.roots ?? ''));
  if (blocks.length > MAX_CERTIFICATES) {
    return invalid(`holds more than ${MAX_CERTIFICATES} certificates. Keep only the CA's own chain in it.`);
  }
  const certificates = blocks.flatMap((der) => parseCertificate(der) ?? []);
  if (certificates.length === 0) return invalid(`has no readable certificate. Put the CA's, in PEM, in tls.crt.`);
  const key = parseKey(files.privateKey);
  if (!key) return invalid(`has no readable private key. Put the CA's, in PEM and without a passphrase, in tls.key.`);
  if (!keyTypeOf(key)) return invalid('has a key of an unsupported type. Use RSA, Ed25519, or ECDSA on a NIST curve.');

  const certificate = certificates.find(({ x509 }) => x509.checkPrivateKey(key));
  if (!certificate) return invalid('has a key that does not belong to its certificate. Put a matching pair in it.');
  const { isCA, keyUsage } = certificate.profile;
  if (!isCA || (keyUsage && !(keyUsage & KEY_USAGES['cert sign']))) {
    return invalid('holds a certificate that may not sign others. Use one made with isCA: true.');
  }

  const chain = chainFrom(certificate, certificates);
  return {
    certificate,
    key,
    chain,
    root: chain.at(-1) ?? certificate,
    notBefore: new Date(Math.max(...chain.map(({ notBefore }) => notBefore.getTime()))),
    notAfter: earliest(certificate.notAfter, ...chain.map(({ notAfter }) => notAfter)),
  };
}

/** Returns the reason if the CA is expired or not yet valid. */
export function outOfDate({ notBefore, notAfter }: Authority, location: string, now: Date): Why | undefined {
  if (now >= notAfter) {
    return {
      reason: 'CAExpired',
      message: `${location} holds a CA that expired at ${timestamp(notAfter)}. Renew the CA.`,
    };
  }
  if (now < notBefore) {
    return {
      reason: 'CANotYetValid',
      message: `${location} holds a CA that is valid only from ${timestamp(notBefore)}.`,
    };
  }
  return undefined;
}

export function chainFrom(start: ParsedCertificate, candidates: ParsedCertificate[]): ParsedCertificate[] {
  // A bundle can hold a root both as it was and as it was renewed.
  const longestLivedFirst = candidates.toSorted((a, b) => b.notAfter.getTime() - a.notAfter.getTime());
  const chain = [start];
  for (let top = start; !isSelfSigned(top);) {
    const parent = longestLivedFirst.find((candidate) => !chain.includes(candidate) && isSignedBy(top, candidate));
    if (!parent) break;
    chain.push((top = parent));
  }
  return chain;
}

/** Undefined unless a rollover of a managed root is under way. */
export const rolloverPhaseOf = ({ next, retiring }: CAFiles): 'Trusting' | 'Reissuing' | undefined =>
  next ? 'Trusting' : retiring ? 'Reissuing' : undefined;
