import { stalled } from '../../../shared/engine/findings.js';
import { targetOf } from '../../../shared/engine/plans/object-action.js';
import { NOTHING_TO_DO, type Plan, type PlanStep } from '../../../shared/engine/plans/plan.js';
import { after } from '../../../shared/time/clock.js';
import { MINUTE, SECOND } from '../../../shared/time/duration.js';
import { listed } from '../../../shared/words.js';
import { intentOf, openWave, remembered, stageOf } from './attempts.js';
import { discarding, ENROL_AGAIN, lostOrdersAmong, releasing, resending, stepsFor } from './directing.js';
import { findingsOf, statusOf } from './report.js';
import { isChanging, objectionToWaves, phaseOf, progressOfClusters } from './progress.js';
import type { ObservedInput, RolloutDecision, RolloutInput } from './state.js';

/** The sweep finds each new report too, within a minute. */
const REQUEUE_AFTER = { soon: 2 * SECOND, later: 15 * SECOND };

export function decideRollout(input: RolloutInput): RolloutDecision {
  const { resource, observed, deleting } = input;
  if ('refusal' in observed) return { findings: [stalled('Accepted', observed.refusal)] };
  if (deleting) {
    // Revisions go last, or a cluster would lack the one that it still has an order for.
    const steps =
      observed.orders.size > 0 ? [...observed.orders.keys()].map(releasing) : observed.stored.map(discarding);
    return { findings: [], steps: steps.map((step) => ({ ...step, isCompensating: true })), plan: NOTHING_TO_DO };
  }

  const lost = lostOrdersAmong(input.memo ?? {}, observed.orders);
  const orders = new Map([...observed.orders, ...lost]);
  const clusters = progressOfClusters(resource, { ...observed, orders });
  const objection = objectionToWaves(clusters);
  const before: ObservedInput = { ...input, observed, clusters, memo: input.memo ?? {} };
  const current = { ...before, memo: remembered(before, objection ? undefined : observed.wanted?.id) };
  const { attempt } = current.memo;
  return {
    findings: findingsOf(current, objection),
    status: statusOf(current),
    steps: lost.length > 0 ? lost.map(resending) : stepsFor(current, !objection),
    plan: planOf(current),
    finishedStages: resource.spec.waves
      .map((_, wave) => stageOf(wave))
      .slice(0, attempt?.isComplete ? Infinity : attempt?.passed),
    hold: objection,
    wakeAt: nextReconcileAt(current),
    memo: { ...current.memo, orders: Object.fromEntries(orders) },
  };
}

function planOf({ resource, clusters, memo: { attempt } }: ObservedInput): Plan {
  if (!attempt || attempt.failure) return NOTHING_TO_DO;
  const steps = resource.spec.waves.flatMap(({ approval }, wave): PlanStep[] => {
    const aliases = clusters.filter((progress) => progress.wave === wave).map(({ cluster }) => cluster.alias);
    if (attempt.isComplete || wave < attempt.passed || aliases.length === 0) return [];
    const description = `Apply ${attempt.revision} to wave ${wave + 1}: ${listed(aliases)}`;
    const stage = { stage: stageOf(wave), target: targetOf(resource), description };
    return approval === 'Required' ? [{ approval: true }, stage] : [stage];
  });
  const message = `The source is at the revision ${attempt.revision}.`;
  return {
    intent: intentOf(attempt, resource),
    reason: 'NewRevision',
    message,
    urgency: 'normal',
    onFailure: 'hold',
    onlyDirects: true,
    steps,
  };
}

function nextReconcileAt(current: ObservedInput): Date | undefined {
  const { clusters, observed, now } = current;
  if (observed.wanted?.obstacle?.reason === 'SourceUnreadable') return after(now, MINUTE / 2);
  const waitedFor = clusters.filter((progress) =>
    isChanging(progress) ? phaseOf(progress) !== 'Waiting' : phaseOf(progress) === 'Soaking',
  );
  const youngest = Math.min(...waitedFor.map(({ order }) => now.getTime() - (order?.sentAt ?? 0)));
  if (youngest <= 2 * ENROL_AGAIN) return after(now, youngest < MINUTE ? REQUEUE_AFTER.soon : REQUEUE_AFTER.later);
  return openWave(current) === undefined ? undefined : after(now, 2 * MINUTE);
}
