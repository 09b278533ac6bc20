import { digestOf } from '../../../../shared/digest.js';
import { met, type Op, type Request, stalled } from '../../../../shared/sdk/core.js';
import { after } from '../../../../shared/time/clock.js';
import { MINUTE, parseDuration, SECOND } from '../../../../shared/time/duration.js';
import { RELOADS_ANNOTATION } from '../../../../shared/workloads/dependents.js';
import { firstCertificate, pemOf } from '../../x509/certificate.js';
import { type CAFiles, rolloverPhaseOf } from '../authority.js';
import { DEFAULT_SETTLE, type ManagedCASpec } from '../kinds.js';
import { leaveCA, reportStage, retireOldRoot, signWithNewRoot, trustNewRoot } from '../root-actions.js';
import { signerOf } from '../signer.js';
import type { IssuerInput, IssuerObservation, IssuerState, PartialDecision } from '../state.js';
import { outdatedAmong, stalePodsAmong, versionsOf } from './consumers.js';

// A rollover replaces a managed root in three writes to Secrets Manager. Each write waits until every consumer has
// picked up the previous one. Certificates and bundles only follow what is stored, so neither a crash nor a lost state
// can make them inconsistent.

const POLL = 20 * SECOND;
/** No event tells a cluster that another cluster has begun a rollover of a shared CA. */
const SHARED_POLL = 5 * MINUTE;
/** A consumer can stop mattering without changing, as when its Certificate is deleted, so all are read this often. */
const READ_ALL_EVERY = 30 * MINUTE;
const MAX_NAMED = 20;
const ROLLED_OVER = 'RolledOver';

/** Changes with the stage and with the issuer's spec, either of which ends a wait. */
export const waitIdOf = (files: CAFiles, { metadata }: IssuerInput['resource']): string =>
  digestOf([files.certificate, rolloverPhaseOf(files), metadata.generation]);

/** Why a rollover is due, if one is. A rollover also satisfies any request that was made while it ran. */
export function rolloverReasonOf(
  files: CAFiles,
  { generation = 1 }: ManagedCASpec,
  request?: Request,
): string | undefined {
  if (generation > (files.generation ?? 1)) return `for generation ${generation}`;
  return request && Date.parse(request.at) > (files.rolledAt ?? 0) ? `as ${request.by} asked` : undefined;
}

export function decideRollover(input: IssuerInput): PartialDecision {
  const { resource, observed, state, requests, now } = input;
  const { material, consumers, sharing } = observed;
  const spec = resource.spec.managedCA;
  if (!spec || material.source !== 'keyStore' || typeof material.files === 'string') return {};
  const { id: target, files } = material;
  const report = (stage: string, description: string): PartialDecision => ({
    run: [reportStage({ target, description, args: { member: sharing?.self ?? '', stage } })],
  });
  if (sharing && sharing.members[sharing.self] === undefined)
    return report('', `Joined the issuers that share ${target}.`);

  const phase = rolloverPhaseOf(files);
  if (!phase) {
    const rolloverReason = rolloverReasonOf(files, spec, requests?.renew);
    if (!rolloverReason || !consumers)
      return { state: { written: undefined, wait: undefined }, requeueAt: sharing && after(now, SHARED_POLL) };
    if (consumers.intermediate) {
      const message = `${consumers.intermediate} holds a CA, and a rollover would not reach what that has signed. Move its Certificate to another issuer.`;
      return {
        conditions: [stalled(ROLLED_OVER, { reason: 'HasIntermediate', message })],
        requeueAt: after(now, SHARED_POLL),
      };
    }
    const description = `Made a new root, ${rolloverReason}. Both are now trusted.`;
    return { run: [trustNewRoot({ target, description, args: spec })] };
  }

  const stage = {
    roots: pemOf(signerOf(material, now).trusted ?? []),
    retiring: firstCertificate(files.retiring ?? ''),
  };
  const id = digestOf([stage.roots, files.certificate]);

  const waitingAs = (waitingFor: string[], remedy: string, kept?: IssuerState): PartialDecision => ({
    conditions: [
      met(ROLLED_OVER, {
        reason: phase,
        message: `A rollover is ${phase.toLowerCase()}, and waits for ${waitingFor[0]}.${remedy}`,
      }),
    ],
    status: { rollover: { phase, waitingFor } },
    state: kept,
    requeueAt: after(now, POLL),
  });
  if (observed.isStillWaiting && state?.wait) return waitingAs(state.wait.waitingFor, state.wait.remedy);

  const outdated = consumers ? outdatedAmong(consumers, stage, now) : ['its dependents'];
  const written =
    outdated.length > 0 ? undefined : state?.written?.stage === id ? state.written : { stage: id, at: now.getTime() };
  const waiting = (waitingFor: string[]) => waitingAs(waitingFor.slice(0, MAX_NAMED), '', { written, wait: undefined });
  function waitingOn(all: string[], remedy: string, until = Infinity): PartialDecision {
    const waitingFor = all.slice(0, MAX_NAMED);
    const wait = consumers && {
      of: waitIdOf(files, resource),
      until: Math.min(until, now.getTime() + READ_ALL_EVERY),
      waitingFor,
      remedy,
      versions: versionsOf(waitingFor, consumers),
    };
    return waitingAs(waitingFor, remedy, { written, wait });
  }
  if (!written || !consumers) return waitingOn(outdated, ' If that lasts, see why its Certificate is not Ready.');
  const stale = stalePodsAmong(consumers, stage);
  if (stale.length > 0)
    return waitingOn(stale, ` Restart it, or annotate it ${RELOADS_ANNOTATION}=true if it reloads by itself.`);
  const settledAt = written.at + parseDuration(spec.settle ?? DEFAULT_SETTLE);
  if (now.getTime() < settledAt) return waitingOn(['the change to settle'], '', settledAt);

  if (sharing && sharing.members[sharing.self] !== id)
    return { ...waiting(['its own report']), ...report(id, `This cluster has finished ${phase.toLowerCase()}.`) };
  const others = Object.entries(sharing?.members ?? {}).flatMap(([member, finished]) =>
    finished === id ? [] : `the ClusterIssuer ${member}`,
  );
  if (others.length > 0) return waiting(others);
  const op = files.next
    ? signWithNewRoot({ target, description: 'Every consumer trusts the new root, which now signs.' })
    : retireOldRoot({ target, description: 'Every certificate is from the new root. Retired the old root.' });
  return { ...waiting(['its next step']), run: [op] };
}

/** Removes a deleted issuer from a shared CA's members, so that later rollovers do not wait for it. */
export function decideLeaving({ material, sharing }: IssuerObservation): Op[] {
  if (!sharing || sharing.members[sharing.self] === undefined || material.source !== 'keyStore') return [];
  const description = `Left the issuers that share ${material.id}.`;
  return [leaveCA({ target: material.id, description, args: { member: sharing.self } })];
}
