import type { Why } from '../../../shared/engine/findings.js';
import { isUnderCanary } from '../../../shared/workloads/canary-hold.js';
import type { Workload } from '../../../shared/workloads/types.js';
import { type Aim, heading, type Move } from '../target.js';
import { withdraw } from './back.js';
import { promote, share, supplant } from './forward.js';
import { holding, isMarked, isRestored, isRolling, lettingGo, restoringStable } from './hold.js';
import { HELD_LABEL } from './names.js';
import { adopting, copying, sizing } from './pods.js';
import { blueprintOf, restartOf, versionsOf } from './revisions.js';
import { hashIn, replicasIn, type LiveDeployment } from './live-deployment.js';
import { awaiting, quietly, stirring } from './writes.js';

export interface Standing {
  refusal?: Why;
  isDryRun: boolean;
}

function leave(liveDeployment: LiveDeployment, deployment: Workload, isSettled: boolean): Move | undefined {
  const { stable, config } = liveDeployment;
  const { candidate } = versionsOf(deployment, stable, config);
  const isHeld = isUnderCanary(deployment);
  const isUnpromoted = isHeld && stable && candidate && !candidate.isEquivalent;
  const last = isUnpromoted ? { steps: [restoringStable(deployment, stable)] } : quietly(lettingGo(deployment));
  return (
    (isHeld ? supplant(liveDeployment) : undefined) ?? withdraw(liveDeployment, isSettled) ?? heading('back', last)
  );
}

/** A rollout that was under way is left to end first, since only one revision can be the stable one. */
function takeHold(liveDeployment: LiveDeployment, deployment: Workload, isSettled: boolean): Move | undefined {
  if (!isRolling(liveDeployment)) return heading('forward', quietly(holding(liveDeployment, deployment)));
  return (
    heading('back', quietly(lettingGo(deployment))) ??
    withdraw(liveDeployment, isSettled) ??
    awaiting(`the rollout of Deployment ${liveDeployment.name} to end`)
  );
}

function headFor(aim: Aim, liveDeployment: LiveDeployment, deployment: Workload, isSettled: boolean): Move | undefined {
  const { stable, config } = liveDeployment;
  const blueprint = blueprintOf(deployment, stable, config);
  if (!stable) {
    // A first revision has nothing to be compared with, and no traffic to harm.
    const first = sizing(liveDeployment, deployment, blueprint, replicasIn(liveDeployment));
    return heading('forward', quietly(copying(liveDeployment, deployment, blueprint)) ?? quietly(first));
  }
  const change = hashIn(liveDeployment.canary) === blueprint.hash ? undefined : supplant(liveDeployment);
  if (change) return change;
  const advance = { liveDeployment, deployment, blueprint, isSettled };
  if (aim.to === 'share') return share(advance, aim.weight, aim.capacity);
  if (aim.to === 'promoted') return promote(advance);
  const restart = restartOf(deployment, stable, config);
  return restart ? promote({ ...advance, blueprint: restart }) : withdraw(liveDeployment, isSettled);
}

export function moveIn(
  liveDeployment: LiveDeployment,
  { refusal, isDryRun }: Standing,
  aim: Aim,
  isSettled: boolean,
): Move | undefined {
  const { deployment, stable, owned } = liveDeployment;
  if (!deployment) return withdraw(liveDeployment, isSettled);
  if (stable && !owned.includes(stable)) return heading('back', stirring([adopting(deployment, stable)]));
  if (aim.to === 'stable' && aim.isLeaving) return leave(liveDeployment, deployment, isSettled);
  // Its template may be one that was rolled back, and must not pass for a first revision.
  if (!stable && isRestored(deployment))
    return awaiting(
      `the ReplicaSets of the restored Deployment. To start from its template, remove its label ${HELD_LABEL}`,
    );
  const mayHold = isMarked(deployment) ? isUnderCanary(deployment) : !isDryRun;
  if (refusal || !mayHold) return withdraw(liveDeployment, isSettled);
  return takeHold(liveDeployment, deployment, isSettled) ?? headFor(aim, liveDeployment, deployment, isSettled);
}
