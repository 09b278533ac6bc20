import { targetOf } from '../../../shared/engine/plans/object-action.js';
import { progressThrough } from '../../../shared/engine/plans/stages.js';
import type { Decision, Step } from '../../../shared/engine/reconciler.js';
import { ADOPTED_ANNOTATION } from '../../../shared/secrets/content.js';
import { versionOfData } from '../../../shared/workloads/dependents.js';
import type { Held } from './checks.js';
import { keepsKey } from './kind.js';
import type { SecretOwnership } from './ownership.js';
import { keysInUse } from './secret.js';
import type { CertificateInput, Move } from './state.js';

const INTENT = 'replace the adopted key';

/** Something may have pinned a key that Outrigger did not make. A renewal that is due replaces it as its old owner would. */
function replacesAdoptedKey(
  { resource, observed: { secret } }: CertificateInput,
  claim: SecretOwnership,
  move?: Move,
  held?: Held,
) {
  if (!secret || !held || move?.action !== 'issue' || keepsKey(resource.spec)) return false;
  if (claim.holder === 'adoptable') return move.reason !== 'Renewed' && held.certificate.notAfter > held.now;
  const isAsAdopted =
    secret.metadata.annotations?.[ADOPTED_ANNOTATION] === versionOfData(secret.data, keysInUse(secret));
  return isAsAdopted && !move.isDue;
}

/** Makes the replacement of an adopted Secret's key a plan. Undefined while there is no such plan to propose or to end. */
export function planKeyReplacement(
  input: CertificateInput,
  claim: SecretOwnership,
  move: Move | undefined,
  held: Held | undefined,
): (Pick<Decision, 'plan' | 'finishedStages'> & { isWaiting: boolean }) | undefined {
  const { resource, observed, plans } = input;
  const isNeeded = replacesAdoptedKey(input, claim, move, held);
  if (!observed.secret || (!isNeeded && plans?.run?.plan.intent !== INTENT)) return undefined;

  const { secretName } = resource.spec;
  const description = `Replace the key and the certificate in Secret ${secretName}`;
  const message = `The adopted Secret ${secretName} is not as its Certificate asks.`;
  const stage = { name: 'replace', description, isDone: !isNeeded, next: move && { ...move, target: secretName } };
  const target = targetOf({ ...observed.secret, kind: 'Secret' });
  const { plan, finishedStages, step } = progressThrough<Step>([{ intent: INTENT, message, stages: [stage] }], plans, {
    target,
    isAtRest: true,
  });
  return { plan, finishedStages, isWaiting: isNeeded && !step };
}
