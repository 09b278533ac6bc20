import { configMaps, services } from '../../../shared/kube/builtins.js';
import type { KubeObject, ResourceType } from '../../../shared/kube/objects.js';
import { isUnderCanary } from '../../../shared/workloads/canary-hold.js';
import { configMapNames } from '../../../shared/workloads/revision.js';
import type { Workload } from '../../../shared/workloads/types.js';
import type { ObjectStep } from '../steps.js';
import { heading, type Move } from '../target.js';
import { HASH_LABEL } from './names.js';
import { retiring, scaling } from './pods.js';
import {
  hashIn,
  pinOf,
  podsFor,
  podsIn,
  readyIn,
  replicasIn,
  type LiveDeployment,
  weightIn,
} from './live-deployment.js';
import { pinning } from './services.js';
import { awaiting, onceSettled, quietly, removing, stirring } from './writes.js';

// Back to the stable pods alone: first the traffic, then the canary's pods, then whatever the release had added.

/** So many of the stable pods can take all the traffic. Waiting for the last one would hold up a rollback. */
const ENOUGH = 0.75;

/** The share of the traffic that the stable pods cannot take. */
function leastWeight(liveDeployment: LiveDeployment): number {
  if (readyIn(liveDeployment.canary, liveDeployment) === 0 || replicasIn(liveDeployment) === 0) return 0;
  return Math.max(
    0,
    Math.ceil(100 - (100 * readyIn(liveDeployment.stable, liveDeployment)) / (ENOUGH * replicasIn(liveDeployment))),
  );
}

/** A Service must never be left pinned to pods that are gone, or that a rollout is about to replace. */
function pinsBack(liveDeployment: LiveDeployment, isHeld: boolean, keepsShare: boolean): ObjectStep[] {
  const { canary, stable, services: own, router } = liveDeployment;
  const hashes = [undefined, hashIn(stable), hashIn(canary)];
  const isDangling = own.some((service) => !hashes.includes(pinOf(service)));
  if (!isHeld || isDangling || (keepsShare && !router)) return pinning(liveDeployment, undefined, 'all the');
  const isStableGone = keepsShare && readyIn(stable, liveDeployment) === 0;
  return canary && !isStableGone ? pinning(liveDeployment, hashIn(stable), 'the stable') : [];
}

function moveTrafficBack(liveDeployment: LiveDeployment, deployment: Workload, isSettled: boolean): Move | undefined {
  const { canary, stable, router } = liveDeployment;
  const isHeld = isUnderCanary(deployment);
  const least = isHeld ? leastWeight(liveDeployment) : 0;
  const keepsShare = least > 0 && weightIn(liveDeployment) > 0;
  const shift = router && (router.weight ?? 0) > least ? stirring(router.stepsTo(least)) : undefined;
  const { waitsFor, isSure } = router?.unserved.stable ?? {};
  const isWorseOff = isHeld && isSure && (!canary || readyIn(canary, liveDeployment) > 0);
  const needed = podsFor(least, liveDeployment);
  const surplus = keepsShare && canary && (canary.spec.replicas ?? 0) > needed ? scaling(canary, needed) : [];
  const remedy = `Until then the canary keeps a share, unless you delete ReplicaSet ${canary?.metadata.name}`;
  const ready = `${readyIn(stable, liveDeployment)} of ${replicasIn(liveDeployment)}`;
  return (
    stirring(pinsBack(liveDeployment, isHeld, keepsShare)) ??
    (shift && (awaiting(isWorseOff && waitsFor) ?? shift)) ??
    // The room that the canary takes may be just what the stable pods lack.
    onceSettled(isSettled, stirring(surplus)) ??
    (keepsShare ? { waitsFor: `the stable pods, of which ${ready} are ready. ${remedy}` } : undefined)
  );
}

const leftover = (type: ResourceType) => (object: KubeObject) =>
  removing(type, object, { action: 'removeLeftover', message: `Deleted ${type.kind} ${object.metadata.name}.` });

function tidy(liveDeployment: LiveDeployment, isSettled: boolean): Move | undefined {
  const { owned, stable, pods, copies, twins } = liveDeployment;
  const isPinned = liveDeployment.services.some(pinOf);
  const used = owned.flatMap(({ spec }) => configMapNames(spec.template.spec));
  const unused = copies.filter(({ metadata }) => !used.includes(metadata.name));
  const steps = [
    ...pinning(liveDeployment, undefined, 'all the'),
    ...twins.map(leftover(services)),
    ...unused.map(leftover(configMaps)),
  ];
  const hasStrays = pods.some(
    (pod) => pod.metadata.labels?.[HASH_LABEL] && !podsIn(stable, liveDeployment).includes(pod),
  );
  return awaiting(isPinned && hasStrays && 'the other pods to go') ?? onceSettled(isSettled, quietly(steps));
}

export function withdraw(liveDeployment: LiveDeployment, isSettled: boolean): Move | undefined {
  const { deployment, canary, router } = liveDeployment;
  const removal = stirring([...(router?.stepsTo(undefined) ?? []), ...(canary ? [retiring(canary)] : [])]);
  if (!deployment) return heading('back', removal ?? tidy(liveDeployment, true));
  const move =
    moveTrafficBack(liveDeployment, deployment, isSettled) ??
    (removal && (awaiting(router?.lag) ?? onceSettled(isSettled, removal))) ??
    tidy(liveDeployment, isSettled);
  return heading('back', move);
}
