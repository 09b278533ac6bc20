import { sameJson } from '../../../shared/collections.js';
import { combine, minus, times } from '../../../shared/kube/quantity.js';
import { targetOf, titleOf, type Why } from '../../../shared/sdk/core.js';
import { timestamp } from '../../../shared/time/clock.js';
import { DAY, HOUR, parseDuration } from '../../../shared/time/duration.js';
import { replicasOf, rolloutOf } from '../../../shared/workloads/workload.js';
import { rollbackCooldown } from '../attempts.js';
import type { Candidate } from '../candidates.js';
import { beyondBudget, tooLittleSaved } from '../cost.js';
import { stillWatchingUntil } from '../demand.js';
import { DEFAULTS } from '../kind.js';
import { covers, estimateCpu, mayRecurWeekly } from '../recommender/estimate.js';
import { historyOf, knownUntil } from '../usage/collect.js';
import { type Advice, costOf, podSizeOf } from './advice.js';
import { absoluteTargets } from './autoscaler.js';
import { needsRollout, paceOf, rolloutObstacle } from './method.js';
import { beyondLimitRange, beyondQuota, chargeFor, fitsNoNode } from './room.js';
import {
  containerNamed,
  containersWith,
  describeResize,
  inEffect,
  isNear,
  shrinks,
  type Size,
  sizeOf,
  toWrite,
  withoutShrinking,
} from './size.js';
import { type Change, isResize, type Resize, type WorkloadFacts } from './state.js';

// Lists the changes that would apply the advice, each with what blocks it.

const STALE_AFTER = 3 * HOUR;
/** A size that has held through a week is not cut for one quiet day. */
const SHRINK_COOLDOWN = 7 * DAY;
const MIN_SHARE_SAVED = 0.1;
const MAX_OOM_RAISES_A_DAY = 3;
/** A StatefulSet is scaled one pod at a time, with a plan step for each. */
const MAX_MEMBERS_PER_PLAN = 10;

const why = (reason: string, message: string): Why => ({ reason, message });
const when = (holds: unknown, result: Why): Why | undefined => (holds ? result : undefined);

const rolloutInProgress = ({ workload }: WorkloadFacts): Why | undefined =>
  when(
    !rolloutOf(workload).isComplete,
    why('RollingOut', 'The change waits until all pods are updated and available.'),
  );

export const podLevelResources = ({ workload }: WorkloadFacts): Why | undefined =>
  when(
    workload.spec.template.spec.resources,
    why('CannotApply', 'Nothing is applied while its pods have resources of their own, beside their containers.'),
  );

/** Why nothing should shrink now, regardless of usage. */
const shrinkBlocker = (facts: WorkloadFacts): Why | undefined =>
  facts.slo.shrinkBlocker ?? rollbackCooldown(facts.state.attempts ?? {}, facts.now) ?? rolloutInProgress(facts);

/** Why the usage data is not good enough to shrink on. */
function insufficientUsage({ resource, usage, now }: WorkloadFacts, names: string[]): Why | undefined {
  const { minHistory = DEFAULTS.minHistory } = resource.spec;
  const histories = names.map((name) => historyOf(usage, name));
  const isStale =
    usage.resumeFrom !== undefined || histories.some((each) => knownUntil(each) < now.getTime() - STALE_AFTER);
  const isShort = !histories.every((each) => covers(each, parseDuration(minHistory)));
  return (
    when(isStale, why('UsageIsStale', `${usage.source.title} has no recent usage, so nothing shrinks.`)) ??
    when(isShort, why('CollectingUsage', `Nothing shrinks until ${minHistory} of usage is known (minHistory).`))
  );
}

/** The advice forgets a single busy day, but nothing shrinks below it until that weekday has been seen twice. */
function unexplainedBusyDay({ usage }: WorkloadFacts, { present, size }: Advice): Why | undefined {
  const container = size.find(({ name, requests: { cpu = 0 } }) => {
    const series = historyOf(usage, name).cpu;
    const isCut = cpu < (containerNamed(present, name).requests.cpu ?? 0);
    return series && isCut && mayRecurWeekly(series, Math.max(cpu, estimateCpu(series).request));
  });
  const message = `The container ${container?.name} had a busier day. Nothing shrinks until it is known whether that recurs weekly.`;
  return when(container, why('CollectingUsage', message));
}

function recentlyResized({ resource, state: { resized }, now }: WorkloadFacts): Why | undefined {
  const until = new Date((resized?.at ?? 0) + SHRINK_COOLDOWN);
  const isSameSpec = resized?.generation === resource.metadata.generation;
  return when(
    isSameSpec && until > now,
    why('RecentlyResized', `The workload was resized recently, and does not shrink before ${timestamp(until)}.`),
  );
}

function recentlyOverwritten({ state: { overwrittenAt = 0 }, now }: WorkloadFacts): Why | undefined {
  const until = new Date(overwrittenAt + DAY);
  const message = `Someone applied another size over the last change, so nothing shrinks before ${timestamp(until)}. Put the advice in the manifest: "outrigger savings --patch".`;
  return when(until > now, why('Overwritten', message));
}

/** The spec that a pod would have at this size. */
function podAt({ workload, pods: [pod] }: WorkloadFacts, size: Size) {
  const { spec } = workload.spec.template;
  return {
    ...spec,
    nodeName: pod?.spec.nodeName,
    overhead: pod?.spec.overhead,
    ...containersWith(pod?.spec ?? spec, size),
  };
}

function obstacleToResize(facts: WorkloadFacts, change: Resize, present: Size, cost: number): Why | undefined {
  const { resource, workload, limitRanges, room, slo, state } = facts;
  const [before, after] = [podAt(facts, present), podAt(facts, inEffect(change.to, limitRanges))];
  const replicas = replicasOf(workload);
  const growth = minus(chargeFor(after, 1), chargeFor(before, 1));
  // A rollout uses the most quota when either its first or its last new pod is created.
  const extraQuota =
    change.isInPlace || paceOf(workload).surge === 0
      ? times(growth, replicas)
      : combine([chargeFor(after, 1), combine([times(growth, replicas - 1)], Math.max)]);
  const isTried = state.attempts?.harms?.some((harm) => isResize(harm.change) && isNear(harm.change.to, change.to));
  return (
    beyondLimitRange(after, limitRanges) ??
    (room && (beyondQuota(extraQuota, after, room) ?? fitsNoNode(before, after, workload.metadata.uid, room))) ??
    // Pods that are being OOM-killed have already used up their disruption budget.
    (change.isInPlace || (change.isRelief && rolloutInProgress(facts)) ? undefined : rolloutObstacle(facts)) ??
    (change.isRelief || slo.failure ? undefined : beyondBudget(resource.spec, cost, change.saving)) ??
    when(
      isTried,
      why('TriedBefore', 'That size was tried and rolled back. Set it by hand, or recreate the Rightsizer.'),
    ) ??
    when(
      change.isRelief && (state.kills?.rises.length ?? 0) > MAX_OOM_RAISES_A_DAY,
      why(
        'KeepsBeingKilled',
        `The workload's memory has been raised ${MAX_OOM_RAISES_A_DAY} times in a day. Look for a leak.`,
      ),
    )
  );
}

export function resizeTo(size: Size, facts: WorkloadFacts, { present, isRelief }: Advice): Resize {
  const { workload, autoscaler } = facts;
  const from = sizeOf(workload.spec.template.spec);
  const to = toWrite(from, present, size);
  const replicas = replicasOf(workload);
  return {
    from,
    to,
    isRelief,
    shrinks: shrinks(present, size),
    isInPlace: !needsRollout(facts, from, to),
    summary: `Resize ${titleOf(targetOf(workload))}: ${describeResize(present, size)}`,
    saving: costOf(present, replicas, facts) - costOf(size, replicas, facts),
    autoscaler: absoluteTargets(autoscaler, podSizeOf(facts, present), present, size),
  };
}

/** Offers the full advice if shrinking saves enough, and then a change that only grows what is too small. */
function resizes(facts: WorkloadFacts, advice: Advice): Candidate<Change>[] {
  const { present, size, informed, isUndersized: isShort, isRelief } = advice;
  const cost = costOf(present, replicasOf(facts.workload), facts);
  const candidate = (change: Resize, wait?: Why) => ({
    change,
    wait,
    obstacle: wait ? undefined : obstacleToResize(facts, change, present, cost),
  });

  const grown = withoutShrinking(present, size);
  const growth = resizeTo(grown, facts, advice);
  const whole = resizeTo(size, facts, advice);
  const saved = whole.saving - growth.saving;
  const isOverBudget = cost > (facts.resource.spec.budget?.monthlyUSD ?? Infinity);
  const isWorthShrinking =
    whole.shrinks && !isRelief && (saved >= cost * MIN_SHARE_SAVED || (isOverBudget && saved > 0));
  const wait = () =>
    tooLittleSaved(facts.resource.spec, cost, saved) ??
    insufficientUsage(facts, informed) ??
    unexplainedBusyDay(facts, advice) ??
    recentlyOverwritten(facts) ??
    shrinkBlocker(facts) ??
    recentlyResized(facts);
  const mayGrowNow = isRelief || facts.slo.failure;
  return [
    ...(isWorthShrinking && saved > 0 ? [candidate(whole, wait())] : []),
    ...(isShort && !sameJson(grown, present)
      ? [candidate(growth, mayGrowNow ? undefined : rolloutInProgress(facts))]
      : []),
  ];
}

function rescales(facts: WorkloadFacts, { present, replicas }: Advice): Candidate<Change>[] {
  const { resource, workload, room, slo, state, now } = facts;
  const from = replicasOf(workload);
  if (!replicas || replicas.count === from) return [];
  const isStateful = workload.kind === 'StatefulSet';
  // Scale down in steps, so that each step is watched before the next.
  const [least, most] = isStateful ? [from - 1, from + MAX_MEMBERS_PER_PLAN] : [Math.ceil(from / 2), Infinity];
  const to = Math.min(most, Math.max(least, replicas.count));
  const cost = costOf(present, from, facts);
  const summary = `Scale ${titleOf(targetOf(workload))} from ${from} to ${to}`;
  const change = { replicas: { from, to }, shrinks: to < from, summary, saving: cost - costOf(present, to, facts) };

  if (to > from) {
    const pod = podAt(facts, present);
    const ignoresBudget = slo.failure || from < (resource.spec.replicas?.min ?? 0);
    const obstacle =
      (room && beyondQuota(chargeFor(pod, to - from), pod, room)) ??
      (ignoresBudget ? undefined : beyondBudget(resource.spec, cost, change.saving));
    return [{ change, obstacle }];
  }
  const until = resource.spec.replicas?.perReplica && stillWatchingUntil(state.demand ?? [], resource.spec, now);
  const doubt = resource.spec.replicas?.perReplica
    ? until && why('WatchingLoad', `The load must stay so low until ${timestamp(until)} (scaleDownAfter).`)
    : insufficientUsage(
        facts,
        present.map(({ name }) => name),
      );
  const totalSaving = cost - costOf(present, replicas.count, facts);
  return [
    {
      change,
      wait:
        (cost > 0 ? tooLittleSaved(resource.spec, cost, totalSaving) : undefined) ?? (doubt || shrinkBlocker(facts)),
    },
  ];
}

/** Returns the candidates, most urgent first. */
export function candidatesFor(facts: WorkloadFacts, advice: Advice): Candidate<Change>[] {
  const [sizes, counts] = [resizes(facts, advice), rescales(facts, advice)];
  return advice.isRelief ? [...sizes, ...counts] : [...counts, ...sizes];
}
