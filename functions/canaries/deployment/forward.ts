import type { Workload } from '../../../shared/workloads/types.js';
import type { ObjectStep } from '../steps.js';
import { heading, type Move } from '../target.js';
import { withdraw } from './back.js';
import { copying, retiringOld, sizing } from './pods.js';
import type { Blueprint } from './revisions.js';
import {
  hashIn,
  isHandedOver,
  podsFor,
  readyIn,
  replicasIn,
  type LiveDeployment,
  weightIn,
} from './live-deployment.js';
import { pinning, twinning } from './services.js';
import { awaiting, onceSettled, quietly, stirring } from './writes.js';

// Towards a new revision: first the pods, then the traffic, and last of all the old pods go.

export interface Advance {
  liveDeployment: LiveDeployment;
  deployment: Workload;
  blueprint: Blueprint;
  isSettled: boolean;
}

/** Without a router, the Services select both revisions for every weight but 0 and 100. */
function shifting({ liveDeployment, blueprint }: Advance, weight: number): ObjectStep[] {
  const { router, stable } = liveDeployment;
  if (router || weight === 0)
    return [...pinning(liveDeployment, hashIn(stable), 'the stable'), ...(router?.stepsTo(weight) ?? [])];
  return weight === 100
    ? pinning(liveDeployment, blueprint.hash, 'the new')
    : pinning(liveDeployment, undefined, 'all the');
}

function prepare(advance: Advance, weight: number, capacity: number): Move | undefined {
  const { liveDeployment, deployment, blueprint, isSettled } = advance;
  const { canary, stable, router } = liveDeployment;
  if (canary && hashIn(canary) !== blueprint.hash) return withdraw(liveDeployment, isSettled);
  const [ready, needed] = [readyIn(canary, liveDeployment), podsFor(capacity, liveDeployment)];
  if (ready === 0 && weightIn(liveDeployment) > 0) return heading('back', stirring(shifting(advance, 0)));
  // A server-side apply of a Service takes its pin off, and the new pods then get traffic that is not theirs.
  const isKeptApart = !canary || weight === 0 || (router !== undefined && !isHandedOver(liveDeployment));
  return (
    stirring(twinning(liveDeployment, deployment, blueprint.hash)) ??
    heading('back', stirring(isKeptApart ? pinning(liveDeployment, hashIn(stable), 'the stable') : [])) ??
    stirring(isKeptApart && router?.weight === undefined ? (router?.stepsTo(0) ?? []) : []) ??
    quietly(copying(liveDeployment, deployment, blueprint)) ??
    stirring(sizing(liveDeployment, deployment, blueprint, needed)) ??
    awaiting(ready < needed && `the new pods, of which ${ready} of ${needed} are ready`)
  );
}

function shift(advance: Advance, weight: number): Move | undefined {
  const { liveDeployment, isSettled } = advance;
  const move = stirring(shifting(advance, weight));
  if (!move) return awaiting(liveDeployment.router?.lag);
  return (
    awaiting(liveDeployment.router?.lag ?? liveDeployment.router?.unserved.canary?.waitsFor) ??
    onceSettled(isSettled, move)
  );
}

export const share = (advance: Advance, weight: number, capacity: number): Move | undefined =>
  heading('forward', prepare(advance, weight, capacity) ?? shift(advance, weight));

export function promote(advance: Advance): Move | undefined {
  const { liveDeployment, blueprint, isSettled } = advance;
  const move =
    prepare(advance, 100, 100) ??
    (isHandedOver(liveDeployment) ? undefined : shift(advance, 100)) ??
    onceSettled(isSettled, stirring(pinning(liveDeployment, blueprint.hash, 'the new'))) ??
    awaiting(liveDeployment.router?.unserved.stable?.waitsFor) ??
    onceSettled(isSettled, stirring(retiringOld(liveDeployment)));
  return heading('forward', move);
}

/** When the canary must make way and the stable pods serve nothing, there is no going back to them. It takes their place. */
export function supplant(liveDeployment: LiveDeployment): Move | undefined {
  const { canary, stable } = liveDeployment;
  if (readyIn(stable, liveDeployment) > 0 || readyIn(canary, liveDeployment) === 0 || replicasIn(liveDeployment) === 0)
    return undefined;
  return heading(
    'forward',
    stirring([...pinning(liveDeployment, hashIn(canary), 'the new'), ...retiringOld(liveDeployment)]),
  );
}
