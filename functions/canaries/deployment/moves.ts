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
import { hashIn, replicasIn, type Scene } from './scene.js';
import { awaiting, quietly, stirring } from './writes.js';

export interface Standing {
  refusal?: Why;
  isDryRun: boolean;
}

function leave(scene: Scene, deployment: Workload, isSettled: boolean): Move | undefined {
  const { stable, config } = scene;
  const { candidate } = versionsOf(deployment, stable, config);
  const isHeld = isUnderCanary(deployment);
  const isUnpromoted = isHeld && stable && candidate && !candidate.isEquivalent;
  const last = isUnpromoted ? { steps: [restoringStable(deployment, stable)] } : quietly(lettingGo(deployment));
  return (isHeld ? supplant(scene) : undefined) ?? withdraw(scene, isSettled) ?? heading('back', last);
}

/** A rollout that was under way is left to end first, since only one revision can be the stable one. */
function takeHold(scene: Scene, deployment: Workload, isSettled: boolean): Move | undefined {
  if (!isRolling(scene)) return heading('forward', quietly(holding(scene, deployment)));
  return (
    heading('back', quietly(lettingGo(deployment))) ??
    withdraw(scene, isSettled) ??
    awaiting(`the rollout of Deployment ${scene.name} to end`)
  );
}

function headFor(aim: Aim, scene: Scene, deployment: Workload, isSettled: boolean): Move | undefined {
  const { stable, config } = scene;
  const blueprint = blueprintOf(deployment, stable, config);
  if (!stable) {
    // A first revision has nothing to be compared with, and no traffic to harm.
    const first = sizing(scene, deployment, blueprint, replicasIn(scene));
    return heading('forward', quietly(copying(scene, deployment, blueprint)) ?? quietly(first));
  }
  const change = hashIn(scene.canary) === blueprint.hash ? undefined : supplant(scene);
  if (change) return change;
  const advance = { scene, deployment, blueprint, isSettled };
  if (aim.to === 'share') return share(advance, aim.weight, aim.capacity);
  if (aim.to === 'promoted') return promote(advance);
  const restart = restartOf(deployment, stable, config);
  return restart ? promote({ ...advance, blueprint: restart }) : withdraw(scene, isSettled);
}

export function moveIn(scene: Scene, { refusal, isDryRun }: Standing, aim: Aim, isSettled: boolean): Move | undefined {
  const { deployment, stable, owned } = scene;
  if (!deployment) return withdraw(scene, isSettled);
  if (stable && !owned.includes(stable)) return heading('back', stirring([adopting(deployment, stable)]));
  if (aim.to === 'stable' && aim.isLeaving) return leave(scene, deployment, isSettled);
  // Its template may be one that was rolled back, and must not pass for a first revision.
  if (!stable && isRestored(deployment))
    return awaiting(
      `the ReplicaSets of the restored Deployment. To start from its template, remove its label ${HELD_LABEL}`,
    );
  const mayHold = isMarked(deployment) ? isUnderCanary(deployment) : !isDryRun;
  if (refusal || !mayHold) return withdraw(scene, isSettled);
  return takeHold(scene, deployment, isSettled) ?? headFor(aim, scene, deployment, isSettled);
}
