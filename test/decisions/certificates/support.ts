import { generateKeyPairSync } from 'node:crypto';
import { requestedProfile } from '../../../functions/certificates/certificate/request.js';
import { pemOf } from '../../../functions/certificates/x509/certificate.js';
import { encodeKey } from '../../../functions/certificates/x509/keys.js';
import { signCertificate } from '../../../functions/certificates/x509/sign.js';
import { after } from '../../../shared/time/clock.js';
import { parseDuration } from '../../../shared/time/duration.js';
import { ago } from '../support.js';

/** Signs a certificate for a new ECDSA key. Without a `ca` it signs itself. */
export function issue(spec, { notBefore = ago('1d'), duration = '90d', ca } = {}) {
  const key = generateKeyPairSync('ec', { namedCurve: 'prime256v1' }).privateKey;
  const notAfter = after(notBefore, parseDuration(duration));
  const certificate = signCertificate({ profile: requestedProfile(spec), key, notBefore, notAfter, ca });
  return { certificate, key, files: { certificate: pemOf([certificate]), privateKey: encodeKey(key) } };
}

export const rootCA = (options, spec) =>
  issue({ commonName: 'Root', isCA: true, ...spec }, { duration: '3650d', ...options });

export const ACME = { server: 'https://acme.example.com/directory', solvers: [{ dns01: { route53: {} } }] };
