import { type KeyObject, sign } from 'node:crypto';
import { Attributes, CertificationRequest, CertificationRequestInfo } from '@peculiar/asn1-csr';
import { derOf, encodeSubject, extensionRequest } from './encode.js';
import type { Profile } from './profile.js';
import { algorithmFor, publicKeyInfoOf } from './sign.js';
import type { SignatureAlgorithm } from './signature-algorithms.js';

/** A PKCS#10 request, in DER. */
export function signingRequestFor(
  profile: Profile,
  key: KeyObject,
  signatureAlgorithm?: SignatureAlgorithm,
  subject = encodeSubject(profile.subject),
): Buffer {
  const { algorithm, hash } = algorithmFor(key, signatureAlgorithm);
  const certificationRequestInfo = new CertificationRequestInfo({
    subject,
    subjectPKInfo: publicKeyInfoOf(key),
    attributes: new Attributes([extensionRequest(profile)]),
  });
  const signature = new Uint8Array(sign(hash, derOf(certificationRequestInfo), key)).buffer;
  return derOf(new CertificationRequest({ certificationRequestInfo, signatureAlgorithm: algorithm, signature }));
}
