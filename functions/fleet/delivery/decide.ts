import { unique } from '../../../shared/collections.js';
import { type Finding, met, pending, stalled } from '../../../shared/engine/findings.js';
import { targetOf } from '../../../shared/engine/plans/object-action.js';
import { progressThrough } from '../../../shared/engine/plans/stages.js';
import { after, timestamp } from '../../../shared/time/clock.js';
import { MINUTE, parseDuration, SECOND } from '../../../shared/time/duration.js';
import { counted, listed } from '../../../shared/words.js';
import { describeObject } from '../revision.js';
import type { Phase } from './kind.js';
import type { DeliveryDecision, DeliveryInput, DeliveryStep, Item, ObservedInput } from './state.js';
import { type Survey, surveyOf } from './survey.js';
import { complaintOf, judged } from './analysis.js';

/** No watcher tells of these objects. */
const REQUEUE_AFTER = { soonest: 2 * SECOND, busy: 20 * SECOND, unwell: MINUTE, atRest: 5 * MINUTE };
const AFTER_TROUBLE = 10 * SECOND;
const APPLY = 'apply';

const titlesOf = (items: Item[]): string => listed(items.map(({ manifest }) => describeObject(manifest)));

export function decideDelivery(input: DeliveryInput): DeliveryDecision {
  const { resource, observed, memo = {}, plans, now } = input;
  if (!observed.order) {
    const why = { reason: 'Released', message: 'No FleetRollout directs it. What it applied stays.' };
    return {
      findings: [pending('Delivered', why)],
      // The order may have gone with the table. The pause after that gives the hub time to send it again.
      steps: [{ action: 'leaveRollout', target: resource.metadata.name, isDisruptive: true, ...why }],
      wakeAt: after(now, MINUTE),
    };
  }
  const { order, revision } = observed;
  if (order.sentAt < (memo.sentAt ?? 0)) {
    const message = 'The table has an older order than it has followed, so it waits for the hub to send that again.';
    return {
      findings: [pending('Delivered', { reason: 'Waiting', message })],
      plan: plans?.run?.plan,
      wakeAt: after(now, MINUTE),
    };
  }
  const run = plans?.run?.phase === 'Running' ? plans.run : undefined;
  const isLetIn = run?.plan.intent === order.id && run.stage === APPLY;
  const admitted = unique([
    ...(isLetIn ? [order.revision] : []),
    ...(memo.good ? [memo.good] : []),
    ...(memo.admitted ?? []),
  ]).slice(0, 8);
  const fresh = memo.trial?.order === order.id ? memo.trial : { order: order.id };
  const isAdmitted = fresh.isAdmitted || isLetIn || (!order.trial && admitted.includes(revision));
  const before: ObservedInput = {
    ...input,
    observed,
    memo: {
      ...memo,
      admitted,
      sentAt: order.sentAt,
      left: order.trial && fresh !== memo.trial ? undefined : memo.left,
      trial: { ...fresh, isAdmitted },
    },
  };

  const survey = surveyOf(before);
  const trial = isAdmitted ? { ...judged(survey, before), isAdmitted } : before.memo.trial;
  const current = { ...before, memo: { ...before.memo, trial, good: trial.hasPassed ? revision : memo.good } };
  // It has just failed, and what was observed is not what it goes back to.
  const isTurning = Boolean(trial.failure) && !fresh.failure;
  const [phase, finding] = standingOf(survey, current);
  const { plan, finishedStages } = progressThrough(changesOf(survey, current), plans, {
    target: targetOf(resource),
    isAtRest: true,
  });
  return {
    findings: [finding],
    status: {
      order: order.id,
      revision: isAdmitted ? revision : resource.status?.revision,
      lastGood: current.memo.good,
      phase,
      left: current.memo.left,
      objects: Object.keys(memo.inventory ?? {}).length,
    },
    steps: isAdmitted && !isTurning ? stepsFor(survey, current) : [],
    plan,
    finishedStages,
    memo: current.memo,
    wakeAt: after(now, isTurning ? 0 : waitAfter(phase, survey, current)),
  };
}

/** The plan is only the cluster's leave to begin, so it ends once the objects are sent. */
function changesOf({ unapplied, removed }: Survey, { observed: { order }, memo: { trial } }: ObservedInput) {
  const isDone = Boolean(trial.isAdmitted && (trial.failure ?? unapplied.length + removed.length === 0));
  const description = `Apply the revision ${order.revision}`;
  const stages = [{ name: APPLY, description, isDone: isDone || Boolean(trial.hasPassed) }];
  const isNeeded = !trial.isAdmitted || order.trial;
  return isNeeded ? [{ intent: order.id, message: 'The hub has sent a revision.', stages }] : [];
}

function stepsFor(
  { refusal, unapplied, drifted, removed }: Survey,
  { observed, memo, now }: ObservedInput,
): DeliveryStep[] {
  const { trial } = memo;
  const { revision, order } = observed;
  const isRepair = !order.trial || Boolean(trial.failure);
  if (refusal || (trial.failure && memo.good !== revision)) return [];
  const isTooSoon =
    now.getTime() - (trial.trouble?.at ?? 0) < (trial.trouble?.isFinal ? REQUEUE_AFTER.unwell : AFTER_TROUBLE);
  // A new revision stops at a refusal. A repair does all else that it can.
  if (isTooSoon && !isRepair && !trial.hasPassed) return [];
  const isOpen = (identity: string) => !(isTooSoon && trial.trouble?.identities.includes(identity));
  const step = { target: revision, continues: true, isDisruptive: !isRepair };
  const identitiesOf = (items: Item[]) => items.map(({ identity }) => identity);

  const ready = unapplied.filter(({ type, identity }) => type && isOpen(identity));
  if (ready.length > 0) {
    const message = `Applied ${counted(ready.length, 'object')} of the revision ${revision}.`;
    return [{ ...step, action: 'applyObjects', reason: 'Applied', message, identities: identitiesOf(ready), isRepair }];
  }
  const identities = removed.filter(isOpen);
  if (identities.length > 0) {
    const message = `No longer in the source: ${listed(identities)}.`;
    return [{ ...step, action: 'pruneObjects', reason: 'Pruned', message, identities, isRepair }];
  }
  const mendable =
    order.terms.drift === 'Correct'
      ? drifted.filter(({ type, live, identity }) => type && isOpen(identity) && !live?.metadata.deletionTimestamp)
      : [];
  if (mendable.length === 0) return [];
  const message = `Put back what someone had changed or deleted: ${titlesOf(mendable)}.`;
  const correction = { reason: 'DriftCorrected', message, identities: identitiesOf(mendable), isRepair: true };
  return [{ ...step, action: 'correctDrift', ...correction, isDisruptive: true }];
}

function standingOf(survey: Survey, current: ObservedInput): [Phase, Finding] {
  const { trial } = current.memo;
  const { revision, order } = current.observed;
  const as = (phase: Phase, message: string, finding = pending): [Phase, Finding] => [
    phase,
    finding('Delivered', { reason: phase, message }),
  ];
  const complaint = survey.refusal ?? complaintOf(survey, current)?.message;
  if (!trial.isAdmitted) return as('Waiting', `The revision ${revision} waits for this cluster's guardrails.`);
  if (trial.failure) return as('Failed', trial.failure, stalled);
  if (!trial.hasPassed && complaint) return as('Applying', complaint);
  if (!trial.hasPassed) {
    const until = new Date((trial.healthySince ?? 0) + parseDuration(order.trial?.soak ?? '0s'));
    return as('Soaking', `It is healthy, and must stay so until ${timestamp(until)}.`);
  }
  const drift = survey.drifted.length > 0 ? `Someone has changed or deleted ${titlesOf(survey.drifted)}.` : undefined;
  if (complaint) return as('Degraded', [complaint, drift].join(' ').trim());
  if (drift) return as('Drifted', [drift, trial.trouble?.message].join(' ').trim());
  return as('Current', `The revision ${revision} is applied and healthy.`, met);
}

function waitAfter(
  phase: Phase,
  { unapplied }: Survey,
  { observed, memo: { trial, good }, now }: ObservedInput,
): number {
  const isGoingBack = phase === 'Failed' && good === observed.revision && unapplied.length > 0;
  if (phase === 'Soaking') {
    const left = (trial.healthySince ?? 0) + parseDuration(observed.order.trial?.soak ?? '0s') - now.getTime();
    return Math.min(left, REQUEUE_AFTER.busy);
  }
  const hasRepairFailed = phase === 'Drifted' && trial.trouble !== undefined;
  if (phase !== 'Applying')
    return phase === 'Degraded' || isGoingBack || hasRepairFailed ? REQUEUE_AFTER.unwell : REQUEUE_AFTER.atRest;
  const waited = now.getTime() - (trial.ailing?.since ?? observed.order.sentAt);
  return Math.min(Math.max(REQUEUE_AFTER.soonest, waited / 4), REQUEUE_AFTER.busy);
}
