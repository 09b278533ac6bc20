import { stalled } from '../../../shared/engine/findings.js';
import { targetOf } from '../../../shared/engine/plans/object-action.js';
import { NOTHING_TO_DO, type Plan, type PlanStep } from '../../../shared/engine/plans/plan.js';
import { after } from '../../../shared/time/clock.js';
import { MINUTE, SECOND } from '../../../shared/time/duration.js';
import { listed } from '../../../shared/words.js';
import { intentOf, openWave, remembered, stageOf } from './attempts.js';
import { discarding, ENROL_AGAIN, lostOrdersAmong, releasing, resending, stepsFor } from './directing.js';
import { findingsOf, statusOf } from './report.js';
import { isChanging, objectionToWaves, phaseOf, seatsOf } from './seats.js';
import type { RolloutDecision, RolloutSituation, Scene } from './state.js';

/** The sweep finds each new report too, within a minute. */
const LOOK_AGAIN = { soon: 2 * SECOND, later: 15 * SECOND };

export function decideRollout(situation: RolloutSituation): RolloutDecision {
  const { resource, seen, deleting } = situation;
  if ('refusal' in seen) return { findings: [stalled('Accepted', seen.refusal)] };
  if (deleting) {
    // Revisions go last, or a cluster would lack the one that it still has an order for.
    const steps = seen.orders.size > 0 ? [...seen.orders.keys()].map(releasing) : seen.stored.map(discarding);
    return { findings: [], steps: steps.map((step) => ({ ...step, isOwed: true })), plan: NOTHING_TO_DO };
  }

  const lost = lostOrdersAmong(situation.memo ?? {}, seen.orders);
  const orders = new Map([...seen.orders, ...lost]);
  const seats = seatsOf(resource, { ...seen, orders });
  const objection = objectionToWaves(seats);
  const before: Scene = { ...situation, seen, seats, memo: situation.memo ?? {} };
  const scene = { ...before, memo: remembered(before, objection ? undefined : seen.wanted?.id) };
  const { attempt } = scene.memo;
  return {
    findings: findingsOf(scene, objection),
    status: statusOf(scene),
    steps: lost.length > 0 ? lost.map(resending) : stepsFor(scene, !objection),
    plan: planOf(scene),
    finishedStages: resource.spec.waves
      .map((_, wave) => stageOf(wave))
      .slice(0, attempt?.isComplete ? Infinity : attempt?.passed),
    hold: objection,
    wakeAt: nextLook(scene),
    memo: { ...scene.memo, orders: Object.fromEntries(orders) },
  };
}

function planOf({ resource, seats, memo: { attempt } }: Scene): Plan {
  if (!attempt || attempt.failure) return NOTHING_TO_DO;
  const steps = resource.spec.waves.flatMap(({ approval }, wave): PlanStep[] => {
    const aliases = seats.filter((seat) => seat.wave === wave).map(({ cluster }) => cluster.alias);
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

function nextLook(scene: Scene): Date | undefined {
  const { seats, seen, now } = scene;
  if (seen.wanted?.obstacle?.reason === 'SourceUnreadable') return after(now, MINUTE / 2);
  const waitedFor = seats.filter((seat) =>
    isChanging(seat) ? phaseOf(seat) !== 'Waiting' : phaseOf(seat) === 'Soaking',
  );
  const youngest = Math.min(...waitedFor.map(({ order }) => now.getTime() - (order?.sentAt ?? 0)));
  if (youngest <= 2 * ENROL_AGAIN) return after(now, youngest < MINUTE ? LOOK_AGAIN.soon : LOOK_AGAIN.later);
  return openWave(scene) === undefined ? undefined : after(now, 2 * MINUTE);
}
