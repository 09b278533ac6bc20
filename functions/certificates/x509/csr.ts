import { type KeyObject, sign } from 'node:crypto';
import { Attributes, CertificationRequest, CertificationRequestInfo } from '@peculiar/asn1-csr';
import { AsnConvert } from '@peculiar/asn1-schema';
import * as asn from '@peculiar/asn1-x509';
import { derOf, encodeSubject, profileExtensions } from './encode.js';
import type { Profile } from './profile.js';
import { algorithmFor, publicKeyInfoOf } from './sign.js';
import type { SignatureAlgorithm } from './signature-algorithms.js';

const EXTENSION_REQUEST = '1.2.840.113549.1.9.14';

/** A PKCS#10 request, in DER. */
export function signingRequestFor(profile: Profile, key: KeyObject, signatureAlgorithm?: SignatureAlgorithm): Buffer {
  const { algorithm, hash } = algorithmFor(key, signatureAlgorithm);
  const extensions = new asn.Extensions([...profileExtensions(profile)]);
  const certificationRequestInfo = new CertificationRequestInfo({
    subject: encodeSubject(profile.subject),
    subjectPKInfo: publicKeyInfoOf(key),
    attributes: new Attributes([
      new asn.Attribute({ type: EXTENSION_REQUEST, values: [AsnConvert.serialize(extensions)] }),
    ]),
  });
  const signature = new Uint8Array(sign(hash, derOf(certificationRequestInfo), key)).buffer;
  return derOf(new CertificationRequest({ certificationRequestInfo, signatureAlgorithm: algorithm, signature }));
}
