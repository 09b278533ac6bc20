import { type ConditionUpdate, met, pending, stalled, type Why } from '../../../shared/sdk/core.js';
import { after, earliest, timestamp } from '../../../shared/time/clock.js';
import { HOUR } from '../../../shared/time/duration.js';
import { renewalTime, validityFrom } from '../lifetime.js';
import { summaryOf } from '../x509/certificate.js';
import { isOfType, keyTypeOf, nameOfKeyType } from '../x509/keys.js';
import { commonNamesOf } from '../x509/subject.js';
import { type Authority, rolloverPhaseOf } from './authority.js';
import { DEFAULT_CA_DURATION, type ManagedCASpec, RESTORED_ROOT_ANNOTATION } from './kinds.js';

import { createRoot, renewRoot, rootKeyType } from './root-actions.js';
import { type Signer, signerOf } from './signer.js';
import { CAN_SIGN, type IssuerInput, type PartialDecision, statusOfChain } from './state.js';

/** Decides whether a local issuer can sign, and creates and renews a managed root. */
export function decideRoot(input: IssuerInput): PartialDecision {
  const { resource, observed, now } = input;
  const signer = signerOf(observed.material, now);
  const decision = {
    conditions: [conditionOf(signer)],
    status: statusOfChain(signer.authority?.chain ?? [], signer.trusted ?? []),
    requeueAt: signer.changesAt,
  };
  if (observed.material.source !== 'keyStore' || !resource.spec.managedCA || observed.isPredecessors) return decision;

  const { id, files } = observed.material;
  const spec = resource.spec.managedCA;
  if (files === 'absent' && !resource.status?.secretId) {
    const earlier = resource.metadata.annotations?.[RESTORED_ROOT_ANNOTATION];
    if (earlier && !observed.predecessorCA)
      return { ...decision, conditions: [stalled(CAN_SIGN, rootLeftBehind(earlier))] };
    const why = observed.predecessorCA
      ? { reason: 'RootInherited', description: `Took over the predecessor's root CA, as ${id} in Secrets Manager.` }
      : { reason: 'RootCreated', description: `Created the root CA, as ${id} in Secrets Manager.` };
    return { ...decision, run: [createRoot({ target: id, args: spec, ...why })] };
  }

  const managed = { ...decision, status: { ...decision.status, secretId: id } };
  // Replacing a lost root would break everything that trusts it, so a person must decide that.
  if (files === 'absent') return { ...managed, conditions: [stalled(CAN_SIGN, lostRoot(id))] };
  if (!signer.authority || (files !== 'deleted' && rolloverPhaseOf(files))) return managed;
  const mismatch = mismatchOf(signer.authority, spec, id);
  if (mismatch) return { ...managed, conditions: [stalled(CAN_SIGN, mismatch)] };

  const { certificate, key } = signer.authority;
  const renewAt = renewalTime(certificate);
  const wanted = validityFrom(certificate.notBefore, spec.duration ?? DEFAULT_CA_DURATION);
  // Two clusters that disagree on a shared root's duration would renew it in turn, without end.
  const isDue = now >= renewAt || (!spec.shared && wanted.notAfter.getTime() !== certificate.notAfter.getTime());
  const description = 'Renewed the root CA with the same key, so clients keep trusting it.';
  return {
    ...managed,
    run: isDue ? [renewRoot({ target: id, description, before: summaryOf(certificate), args: { spec, key } })] : [],
    // Check hourly, so that a deletion in Secrets Manager is noticed while it can still be undone.
    requeueAt: earliest(after(now, HOUR), ...[renewAt, certificate.notAfter].filter((time) => time > now)),
  };
}

function conditionOf({ problem, authority }: Signer): ConditionUpdate {
  if (problem) return (['CANotFound', 'CANotYetValid'].includes(problem.reason) ? pending : stalled)(CAN_SIGN, problem);
  const message = authority
    ? `The CA is valid until ${timestamp(authority.notAfter)}.`
    : 'Certificates sign themselves.';
  return met(CAN_SIGN, { reason: 'CanSign', message });
}

const rootLeftBehind = (id: string): Why => ({
  reason: 'RootLeftBehind',
  message:
    `This issuer was restored, and its root CA is ${id} in Secrets Manager. To take that over from another cluster, name` +
    ` that cluster as this one's predecessor in the settings. To start a new root, which replaces every certificate, remove the annotation ${RESTORED_ROOT_ANNOTATION}.`,
});

const lostRoot = (id: string): Why => ({
  reason: 'CALost',
  message: `The root CA ${id} is gone from Secrets Manager. Put it back, or delete this issuer and apply it again to start a new root.`,
});

function mismatchOf({ certificate, key }: Authority, spec: ManagedCASpec, id: string): Why | undefined {
  const [name] = commonNamesOf(certificate.profile.subject);
  if (name === spec.commonName && isOfType(key, rootKeyType(spec))) return undefined;
  return {
    reason: 'CAMismatch',
    message:
      `An earlier issuer of this name left the root "${name}" (${nameOfKeyType(keyTypeOf(key))}) in ${id}. It goes on signing,` +
      ' but is not renewed. Apply the issuer again with that commonName and key, or under another name for a new root.',
  };
}
