import type { KeyObject } from 'node:crypto';
import { type Secret, secretText } from '../../../shared/kube/builtins.js';
import { ADOPT_ANNOTATION, GROUP } from '../../../shared/names.js';
import {
  ADOPTED_ANNOTATION,
  base64,
  contentOf,
  isTakeover,
  OWNER_ANNOTATIONS,
  REVISION_ANNOTATION,
  revisionIn,
  type SecretContent,
} from '../../../shared/secrets/content.js';
import { changeIn, type SecretChange, versionOfData } from '../../../shared/workloads/dependents.js';
import type { Signer } from '../issuer/signer.js';
import { certificatesIn, firstCertificate, isSelfSigned, type ParsedCertificate, pemOf } from '../x509/certificate.js';
import { encodeKey, parseKey } from '../x509/keys.js';
import { keystoreOf, truststoreOf } from '../x509/pkcs12.js';
import type { Certificate } from './kind.js';
import { ORDERED_ANNOTATION, orderDigestOf } from './ordering/order.js';
import type { CertificateSeen } from './state.js';

export const OWNER_ANNOTATION = OWNER_ANNOTATIONS.Certificate;
/** The last `outrigger renew` that was met. Written with the certificate, so that each is met exactly once. */
export const RENEWAL_ANNOTATION = `${GROUP}/renewal-request`;

export interface Pair {
  certificate: ParsedCertificate;
  key: KeyObject;
}

export const certificateIn = (secret: Secret | undefined): ParsedCertificate | undefined =>
  firstCertificate(secretText(secret, 'tls.crt'));

export const keyIn = (secret: Secret | undefined): KeyObject | undefined => parseKey(secretText(secret, 'tls.key'));

export const pairIn = (secret: Secret | undefined): Partial<Pair> => ({
  certificate: certificateIn(secret),
  key: keyIn(secret),
});

/** Those that follow the certificate in tls.crt. */
export const chainIn = (secret: Secret | undefined): ParsedCertificate[] =>
  certificatesIn(secretText(secret, 'tls.crt')).slice(1);

/** The Secret counts, since it changes together with the certificate. The status stands in when the Secret is lost. */
export const revisionOf = ({ status }: Certificate, secret: Secret | undefined): number =>
  Math.max(revisionIn(secret), status?.revision ?? 0);

export const keysInUse = ({ data = {} }: Pick<Secret, 'data'>): string[] => [
  'tls.crt',
  'tls.key',
  'ca.crt',
  ...('keystore.p12' in data ? ['keystore.p12'] : []),
];

/** The content that workloads should be running on. */
export const changeOf = (resource: Certificate, secret: Secret, known: SecretChange | undefined): SecretChange =>
  changeIn(secret, { keys: keysInUse(secret), isFirst: revisionOf(resource, secret) === 1 }, known);

function filesOf(
  { spec }: Certificate,
  { certificate, key }: Pair,
  chain: ParsedCertificate[],
  roots: ParsedCertificate[],
  password?: string,
) {
  const [keyPem, chainPem] = [encodeKey(key, spec.privateKey?.encoding), pemOf([certificate, ...chain])];
  const formats = spec.additionalOutputFormats?.map(({ type }) => type) ?? [];
  const files = {
    'tls.crt': chainPem,
    'tls.key': keyPem,
    'ca.crt': pemOf(roots),
    'key.der': formats.includes('DER') && Buffer.from(keyPem.replace(/-----.*-----/g, ''), 'base64'),
    'tls-combined.pem': formats.includes('CombinedPEM') && `${keyPem}\n${chainPem}`,
    'keystore.p12': password && keystoreOf(key, certificate, chain, password),
    'truststore.p12': password && roots.length > 0 && truststoreOf(roots, password),
  };
  return Object.fromEntries(Object.entries(files).flatMap(([name, value]) => (value ? [[name, base64(value)]] : [])));
}

/** The Secret for a pair that has just been `issued`, or for the one that it holds. */
export function contentFor(
  resource: Certificate,
  { secret, password }: CertificateSeen,
  { authority, remote, trusted }: Signer,
  pair: Pair,
  issued?: { chain?: ParsedCertificate[]; request?: string },
): SecretContent {
  const chain = (authority?.chain ?? issued?.chain ?? (remote ? chainIn(secret) : [])).filter(
    (link) => !isSelfSigned(link),
  );
  const data = filesOf(resource, pair, chain, trusted ?? (remote ? [] : [pair.certificate]), password);
  const annotations = secret?.metadata.annotations ?? {};
  const whole = { ...secret?.data, ...data };
  const version = versionOfData(whole, keysInUse({ data: whole }));
  const isAsAdopted = !issued && secret && (isTakeover(secret) || annotations[ADOPTED_ANNOTATION] === version);
  const request = issued?.request ?? annotations[RENEWAL_ANNOTATION];
  const own = {
    [OWNER_ANNOTATION]: resource.metadata.name,
    [REVISION_ANNOTATION]: String(revisionOf(resource, secret) + (issued ? 1 : 0)),
    ...(request && { [RENEWAL_ANNOTATION]: request }),
    ...(remote && { [ORDERED_ANNOTATION]: orderDigestOf(resource, remote) }),
    ...(isAsAdopted &&
      resource.metadata.annotations?.[ADOPT_ANNOTATION] === 'true' && { [ADOPTED_ANNOTATION]: version }),
  };
  return contentOf(resource.spec.secretTemplate, own, data);
}
