import type { KeyObject } from 'node:crypto';
import type { Writers } from '../../../shared/engine/clients.js';
import { countRotation, partOfRotation } from '../../../shared/engine/measures.js';
import type { Action } from '../../../shared/engine/reconciler.js';
import { secrets } from '../../../shared/kube/builtins.js';
import { storeSecret } from '../../../shared/secrets/content.js';
import { validityFrom } from '../lifetime.js';
import type { Ports } from '../ports.js';
import { type ParsedCertificate, summaryOf } from '../x509/certificate.js';
import { generateKey, keyTypeFor } from '../x509/keys.js';
import { signCertificate } from '../x509/sign.js';
import { Budget } from './budget.js';
import { encodeOutdatedKeystores } from './keystores.js';
import { type Certificate, DEFAULT_DURATION, keepsKey } from './kind.js';
import { requestedProfile, withSignerSubject } from './request.js';
import { contentFor, type Issued, keyIn, keystoresFor, type Pair, pairIn } from './secret.js';
import {
  type CertificateMemo,
  type CertificateSeen,
  type CertificateSituation,
  type CertificateStep,
  signerIn,
} from './state.js';

export type CertificateAction = Action<CertificateStep, Certificate, CertificateSeen, CertificateMemo>;

export async function keyFor({ resource: { spec }, seen }: CertificateSituation): Promise<KeyObject> {
  const kept = keepsKey(spec) ? keyIn(seen.secret) : undefined;
  return kept ?? generateKey(keyTypeFor(spec.privateKey));
}

export const issueWith = ({ ledger }: Ports): CertificateAction =>
  partOfRotation(async ({ isDue }, situation, write, work) => {
    const { resource, seen, memo, now } = situation;
    const { spec } = resource;
    const budget = isDue ? undefined : new Budget(ledger, situation, write.cluster.alias);
    const setback = await budget?.objection();
    if (setback) return work.remember({ ...memo, setback }).then(() => ({ withheld: setback.reason }));

    const { authority } = signerIn(situation);
    const [key, profile] = [await keyFor(situation), requestedProfile(spec)];
    const certificate = signCertificate({
      profile: profile.isCA || !authority ? withSignerSubject(profile, resource) : profile,
      key,
      ...validityFrom(now, spec.duration ?? DEFAULT_DURATION, authority?.notAfter),
      ca: authority,
      links: seen.issuer?.spec.ca ?? seen.issuer?.spec.selfSigned,
      signatureAlgorithm: spec.signatureAlgorithm,
    });
    await storeIssued({ certificate, key }, undefined, situation, write);
    await budget?.spend();
    return summaryOf(certificate);
  });

export async function storeIssued(
  pair: Pair,
  chain: ParsedCertificate[] | undefined,
  situation: CertificateSituation,
  write: Writers,
) {
  await store(pair, situation, write, { chain, request: situation.requests?.renew?.id });
  write.count('CertificatesIssued');
  countRotation(write, 'done');
}

export const restoreSecret: CertificateAction = async (_, situation, write) => {
  const { certificate, key } = pairIn(situation.seen.secret);
  if (!certificate || !key)
    throw new Error(`Secret ${situation.resource.spec.secretName} holds no certificate to keep.`);
  await store({ certificate, key }, situation, write);
  return summaryOf(certificate);
};

export const deleteSecret: CertificateAction = async (_, { seen }, write) => {
  if (seen.secret) await write.delete(secrets, seen.secret.metadata);
};

async function store(pair: Pair, situation: CertificateSituation, write: Writers, issued?: Issued) {
  const { resource, seen } = situation;
  const name = { namespace: resource.metadata.namespace, name: resource.spec.secretName, type: 'kubernetes.io/tls' };
  const signer = signerIn(situation);
  const keystores = await encodeOutdatedKeystores(keystoresFor(seen, signer, pair, issued), seen);
  return storeSecret(write, name, seen.secret, contentFor(resource, seen, signer, pair, issued, keystores));
}
