import type { Workload } from '../../../shared/workloads/types.js';
import type { ObjectStep } from '../steps.js';
import { heading, type Move } from '../target.js';
import { withdraw } from './back.js';
import { copying, retiringOld, sizing } from './pods.js';
import type { Blueprint } from './revisions.js';
import { hashIn, isHandedOver, podsFor, readyIn, replicasIn, type Scene, weightIn } from './scene.js';
import { pinning, twinning } from './services.js';
import { awaiting, onceSettled, quietly, stirring } from './writes.js';

// Towards a new revision: first the pods, then the traffic, and last of all the old pods go.

export interface Advance {
  scene: Scene;
  deployment: Workload;
  blueprint: Blueprint;
  isSettled: boolean;
}

/** Without a router, the Services select both revisions for every weight but 0 and 100. */
function shifting({ scene, blueprint }: Advance, weight: number): ObjectStep[] {
  const { router, stable } = scene;
  if (router || weight === 0)
    return [...pinning(scene, hashIn(stable), 'the stable'), ...(router?.stepsTo(weight) ?? [])];
  return weight === 100 ? pinning(scene, blueprint.hash, 'the new') : pinning(scene, undefined, 'all the');
}

function prepare(advance: Advance, weight: number, capacity: number): Move | undefined {
  const { scene, deployment, blueprint, isSettled } = advance;
  const { canary, stable, router } = scene;
  if (canary && hashIn(canary) !== blueprint.hash) return withdraw(scene, isSettled);
  const [ready, needed] = [readyIn(canary, scene), podsFor(capacity, scene)];
  if (ready === 0 && weightIn(scene) > 0) return heading('back', stirring(shifting(advance, 0)));
  // A server-side apply of a Service takes its pin off, and the new pods then get traffic that is not theirs.
  const isKeptApart = !canary || weight === 0 || (router !== undefined && !isHandedOver(scene));
  return (
    stirring(twinning(scene, deployment, blueprint.hash)) ??
    heading('back', stirring(isKeptApart ? pinning(scene, hashIn(stable), 'the stable') : [])) ??
    stirring(isKeptApart && router?.weight === undefined ? (router?.stepsTo(0) ?? []) : []) ??
    quietly(copying(scene, deployment, blueprint)) ??
    stirring(sizing(scene, deployment, blueprint, needed)) ??
    awaiting(ready < needed && `the new pods, of which ${ready} of ${needed} are ready`)
  );
}

function shift(advance: Advance, weight: number): Move | undefined {
  const { scene, isSettled } = advance;
  const move = stirring(shifting(advance, weight));
  if (!move) return awaiting(scene.router?.lag);
  return awaiting(scene.router?.lag ?? scene.router?.unserved.canary?.waitsFor) ?? onceSettled(isSettled, move);
}

export const share = (advance: Advance, weight: number, capacity: number): Move | undefined =>
  heading('forward', prepare(advance, weight, capacity) ?? shift(advance, weight));

export function promote(advance: Advance): Move | undefined {
  const { scene, blueprint, isSettled } = advance;
  const move =
    prepare(advance, 100, 100) ??
    (isHandedOver(scene) ? undefined : shift(advance, 100)) ??
    onceSettled(isSettled, stirring(pinning(scene, blueprint.hash, 'the new'))) ??
    awaiting(scene.router?.unserved.stable?.waitsFor) ??
    onceSettled(isSettled, stirring(retiringOld(scene)));
  return heading('forward', move);
}

/** When the canary must make way and the stable pods serve nothing, there is no going back to them. It takes their place. */
export function supplant(scene: Scene): Move | undefined {
  const { canary, stable } = scene;
  if (readyIn(stable, scene) > 0 || readyIn(canary, scene) === 0 || replicasIn(scene) === 0) return undefined;
  return heading('forward', stirring([...pinning(scene, hashIn(canary), 'the new'), ...retiringOld(scene)]));
}
