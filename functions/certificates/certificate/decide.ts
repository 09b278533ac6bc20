import { type Secret, secrets } from '../../../shared/kube/builtins.js';
import {
  asPartOfPlan,
  type ConditionUpdate,
  type Decision,
  deleteObject,
  met,
  pending,
  stalled,
  type Why,
} from '../../../shared/sdk/core.js';
import { after, soonestAfter, timestamp } from '../../../shared/time/clock.js';
import { HOUR, MINUTE } from '../../../shared/time/duration.js';
import { decideRestarts } from '../../../shared/workloads/dependents.js';
import { rolloverPhaseOf } from '../issuer/authority.js';
import type { Signer } from '../issuer/signer.js';
import { pemOf } from '../x509/certificate.js';
import { planKeyReplacement } from './adoption.js';
import { alarmTimeOf, type CurrentCertificate, flawIn, issuerFlawIn, nextRenewal, usablePairOf } from './checks.js';
import { checkIssuer } from './issuer-checks.js';
import type { CertificateStatus } from './kind.js';
import { neededUpdateOf, whyUpdateIsBlocked } from './needed-update.js';
import { orderFlawIn } from './ordering/checks.js';
import { closeOrderOp, decideIssuance } from './ordering/decide.js';
import { retryDelay } from './ordering/order.js';
import { suggestedRenewal } from './ordering/renewal.js';
import { ownershipOf, SECRET_OWNED } from './ownership.js';
import { requestedProfile } from './request.js';
import { chainIn, changeOf, pairIn, revisionOf } from './secret.js';
import { type CertificateInput, type CertificateState, signerIn } from './state.js';

type CertificateDecision = Decision<CertificateStatus, CertificateState>;

const VALID = 'Valid';

export function decideCertificate(input: CertificateInput): CertificateDecision {
  const { resource, observed, state = {}, now } = input;
  const { secret } = observed;
  const { secretName } = resource.spec;
  const ownership = ownershipOf(resource, observed, state);
  if (input.deleting) return decideDeletion(input, ownership.holder === 'us');
  if (ownership.holder === 'other') {
    const { ownerName, reason, message } = ownership;
    const run = state.order && [closeOrderOp(input)];
    return {
      conditions: [stalled(SECRET_OWNED, { reason, message })],
      run,
      state: { rival: ownerName, order: state.order },
    };
  }

  const profile = requestedProfile(resource.spec);
  const found = pairIn(secret);
  const signer = signerIn(input);
  const issuer = checkIssuer({
    resource,
    profile,
    signer,
    issuer: observed.issuer,
    current: found.certificate,
    foreignServices: observed.foreignServices,
  });
  const canSign = issuer.state === 'met';

  const pair = usablePairOf(secretName, secret, found);
  const current =
    'reason' in pair ? undefined : { ...pair, resource, profile, now, issuerType: signer.remote?.issuerType };
  const flaw = current
    ? (flawIn(current) ?? (canSign ? signerFlawIn(current, signer, input) : undefined))
    : (pair as Why);
  const { renewalInfo } = observed;
  const ownTime = current && nextRenewal(resource, current.certificate, signer);
  const suggestion = ownTime && suggestedRenewal(current.certificate, resource.spec, ownTime, renewalInfo?.window, now);
  const renewAt = suggestion?.at ?? ownTime;

  const update = canSign ? neededUpdateOf({ input, current, flaw, renewAt, suggestion, signer }) : undefined;
  const blocker = update && whyUpdateIsBlocked(update, resource, observed, found);
  const replacement = planKeyReplacement(input, ownership, blocker ? undefined : update, current);
  const issuance = decideIssuance(blocker || replacement?.isWaiting ? undefined : update, signer.remote, !flaw, input);
  const revision = revisionOf(resource, secret);
  const alarmAt = current ? alarmTimeOf(current).getTime() : state.alarmAt;

  // No workload is ever rolled onto a certificate that is broken, or onto new content that is about to be replaced.
  const content = secret && !flaw ? changeOf(resource, secret, state.change) : undefined;
  const change = !update || content === state.change ? content : undefined;
  const restarts = change && observed.dependents && decideRestarts(change, observed.dependents);
  const outdated = restarts?.outdated.length ? restarts.outdated : undefined;
  return {
    conditions: [
      blocker
        ? stalled(SECRET_OWNED, blocker)
        : met(SECRET_OWNED, { reason: 'SecretOwned', message: `Nothing else claims Secret ${secretName}.` }),
      issuer,
      ...(issuance.condition ? [issuance.condition] : []),
      ...staleKeystoresIn(secret),
      validity(current, flaw, renewAt),
    ],
    run: issuance.op && [replacement?.isNeeded ? asPartOfPlan(issuance.op) : issuance.op],
    plan: replacement?.plan ?? restarts?.plan,

    status: {
      ...(current && detailsOf(current, renewAt)),
      ...(revision > 0 && { revision }),
      outdatedDependents: outdated,
    },
    requeueAt: soonestAfter(now, [
      renewAt,
      current?.certificate.notAfter,
      signer.changesAt,
      renewalInfo && new Date(renewalInfo.checkAt),
      issuance.requeueAt,
      // If the op fails, retry before the certificate expires, however long the engine's backoff is.
      issuance.op && current && after(now, retryDelay(Infinity, current.certificate.notAfter, now)),
      // Workloads are not watched, so check hourly for one that has been restarted by hand.
      outdated && after(now, HOUR),
      mayHaveStaleCA(signer, input) ? after(now, MINUTE) : undefined,
    ]),
    alarmAt: alarmAt === undefined ? undefined : new Date(alarmAt),
    state: {
      secretUid: ownership.holder === 'us' ? secret?.metadata.uid : undefined,
      change: restarts?.change ?? change ?? state.change,
      order: state.order,
      renewalInfo,
      setback: canSign && update?.action !== 'issue' ? undefined : state.setback,
      alarmAt,
    },
  };
}

function signerFlawIn(
  current: CurrentCertificate,
  signer: Signer,
  { resource, observed: { secret } }: CertificateInput,
): Why | undefined {
  return signer.remote && secret
    ? orderFlawIn(current.certificate, chainIn(secret), secret, resource, signer)
    : issuerFlawIn({ ...current, authority: signer.authority });
}

/** Secrets Manager can return an older version of the CA for a while, and no event announces the newer one. */
function mayHaveStaleCA({ trusted = [] }: Signer, { observed: { issuer, material } }: CertificateInput): boolean {
  const { rollover, caCertificate } = issuer?.status ?? {};
  if (material?.source !== 'keyStore') return false;
  const phase = typeof material.files === 'string' ? undefined : rolloverPhaseOf(material.files);
  return rollover?.phase !== phase || (caCertificate ?? pemOf(trusted)) !== pemOf(trusted);
}

function decideDeletion(
  { resource, observed: { secret } }: CertificateInput,
  ownsSecret: boolean,
): CertificateDecision {
  const description = `Deleted Secret ${resource.spec.secretName}, as deletionPolicy asks.`;
  const words = { action: 'deleteSecret', reason: 'SecretDeleted', description };
  return { conditions: [], run: secret && ownsSecret ? [deleteObject(secrets, secret, words)] : [] };
}

/**
 * cert-manager writes JKS keystores, and Outrigger does not renew them. They would expire while the Certificate is
 * Ready.
 */
function staleKeystoresIn(secret: Secret | undefined): ConditionUpdate[] {
  const keys = ['keystore.jks', 'truststore.jks'].filter((key) => secret?.data?.[key] !== undefined);
  const message = `Outrigger does not renew ${keys.join(' or ')} in Secret ${secret?.metadata.name}. Have its readers use keystores.pkcs12, and remove that from the Secret.`;
  return keys.length > 0 ? [stalled('Renewable', { reason: 'KeystoreNotRenewed', message })] : [];
}

function validity(
  current: CurrentCertificate | undefined,
  flaw: Why | undefined,
  renewAt: Date | undefined,
): ConditionUpdate {
  if (flaw || !current)
    return pending(VALID, { reason: flaw?.reason ?? 'SecretMissing', message: `${flaw?.message}.` });
  const until = `Valid until ${timestamp(current.certificate.notAfter)}`;
  return renewAt
    ? met(VALID, { reason: 'Valid', message: `${until}.` })
    : met(VALID, {
        reason: 'LimitedByCA',
        message: `${until}, when its CA expires. Renew the CA to get a longer lifetime.`,
      });
}

const detailsOf = ({ certificate }: CurrentCertificate, renewAt: Date | undefined): CertificateStatus => ({
  notBefore: timestamp(certificate.notBefore),
  notAfter: timestamp(certificate.notAfter),
  renewalTime: renewAt && timestamp(renewAt),
  serialNumber: certificate.x509.serialNumber,
});
