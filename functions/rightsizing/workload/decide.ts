import { sameJson } from '../../../shared/collections.js';
import { type Finding, met, pending, stalled, type Why } from '../../../shared/engine/findings.js';
import { NOTHING_TO_DO } from '../../../shared/engine/plans/plan.js';
import type { Run } from '../../../shared/engine/plans/run.js';
import type { Decision } from '../../../shared/engine/reconciler.js';
import { after, earliest } from '../../../shared/time/clock.js';
import { MINUTE, SECOND } from '../../../shared/time/duration.js';
import { listed } from '../../../shared/words.js';
import { whyItCannotRoll } from '../../../shared/workloads/workload.js';
import { opened, underWay } from '../attempts.js';
import type { RightsizerStatus } from '../kind.js';
import { budgetFindings } from '../money.js';
import { applying, choose } from '../verdict.js';
import { type Advice, advise, advisedCost } from './advice.js';
import { candidatesFor } from './changes.js';
import { factsOf } from './facts.js';
import { type HoldStep, isHeld, stepsToRelease } from './hold.js';
import { planFor } from './plan.js';
import { hasSize, isNear, shrinks, sizeOf, stillInForce } from './size.js';
import { type Change, type Facts, isResize, type WorkloadInput, type WorkloadMemo } from './state.js';
import { hasAdvice, patchFor, statusOf } from './status.js';

type WorkloadDecision = Decision<RightsizerStatus, HoldStep, WorkloadMemo>;

/** For what no event announces: a metric, a check, a new node. */
const REQUEUE_AFTER = 5 * MINUTE;

export function decideWorkload(input: WorkloadInput): WorkloadDecision {
  const { resource, observed, deleting, now } = input;
  const { kind, name } = resource.spec.targetRef ?? {};
  const facts = factsOf(input);
  const message = `There is no ${kind} ${name} in this namespace. Create it, or make a Rightsizer with the right name.`;
  const decision = facts
    ? decideOn(facts, input)
    : { findings: [pending('Advised', { reason: 'TargetNotFound', message })], memo: input.memo };

  const held = observed.subject && isHeld(observed.subject.workload) ? observed.subject : undefined;
  const heldSince = held && (input.memo?.heldSince ?? now.getTime());
  return {
    ...decision,
    status: { target: `${kind}/${name}`, ...decision.status },
    memo: { ...decision.memo, heldSince },
    ...(held && {
      steps: stepsToRelease(held, deleting ? Infinity : now.getTime() - (heldSince ?? 0)),
      holds: [`The rollouts of ${kind} ${name} are held for a resize in place.`],
      wakeAt: after(now, SECOND),
    }),
  };
}

function usageFinding({ usage, slo }: Facts): Finding {
  if (slo.objection) return stalled('Advised', slo.objection);
  const { title } = usage.source;
  if (usage.error)
    return pending('Advised', {
      reason: 'UsageUnavailable',
      message: `${title} gave no usage: ${usage.error}. Outrigger will retry.`,
    });
  if (usage.resumeFrom !== undefined)
    return pending('Advised', { reason: 'FetchingUsage', message: `It is fetching usage from ${title}.` });
  return met('Advised', { reason: 'UsageFetched', message: `Usage comes from ${title}.` });
}

function capFindings({ capped }: Advice): Finding[] {
  const message = `The container ${listed(capped)} needs more memory than its limit may have. Raise maxAllowed, or with RequestsOnly, raise the limit in the manifest.`;
  return capped.length > 0 ? [stalled('WithinBounds', { reason: 'MaxAllowedTooLow', message })] : [];
}

/** Too little data is no fault: a Rightsizer is often deployed with a new workload, by a tool that waits for Ready. */
function withNoChange(facts: Facts, advice: Advice): Why {
  const { containers, source } = facts.usage;
  if (hasAdvice(advice, facts)) return { reason: 'RightSized', message: 'Its size is right, or near enough.' };
  return containers.some(({ history }) => history.cpu ?? history.memory)
    ? { reason: 'CollectingUsage', message: 'No advice yet: that takes a day of usage.' }
    : { reason: 'NoUsage', message: `No advice: ${source.title} has no usage of it. ${source.remedy}` };
}

function vetoOf({ workload, rival }: Facts): Why | undefined {
  const obstacle = workload.spec.template.spec.resources
    ? 'its pods have resources of their own, beside their containers'
    : !isHeld(workload) && whyItCannotRoll(workload);
  return rival ?? (obstacle ? { reason: 'CannotApply', message: `Nothing is applied while ${obstacle}.` } : undefined);
}

/** Usage moves a little each hour, and must not take a plan from under someone who is about to approve it. */
function steadied(change: Change | undefined, proposed: Change | undefined): Change | undefined {
  if (!change || !proposed || !isResize(change) || !isResize(proposed)) return change;
  const essence = ({ from, shrinks, isRelief, isInPlace, autoscaler }: typeof change) => [
    from,
    shrinks,
    isRelief,
    isInPlace,
    autoscaler,
  ];
  return !change.isRelief && isNear(proposed.to, change.to) && sameJson(essence(proposed), essence(change))
    ? proposed
    : change;
}

/** Growth that was not enough is not waited out. */
function isOvertaken(open: Change | undefined, { workload }: Facts, advice: Advice): boolean {
  if (!open || open.shrinks || !advice.isRelief || isHeld(workload)) return false;
  return !isResize(open) || (hasSize(workload.spec.template.spec, open.to) && shrinks(advice.size, advice.present));
}

/** Someone has applied another size over all of the change. That says nothing about the change, so it is no harm. */
const isOverwritten = (open: Change | undefined, run: Run, { workload }: Facts): boolean =>
  run.phase === 'Running' &&
  run.undo.some((step) => 'action' in step && step.action === 'putSizeBack') &&
  open !== undefined &&
  isResize(open) &&
  stillInForce(sizeOf(workload.spec.template.spec), open.from, open.to).length === 0;

function decideOn(facts: Facts, { plans }: WorkloadInput): WorkloadDecision {
  const { resource, usage, slo, room, memo, now } = facts;
  const { attempts = {} } = memo;
  const advice = advise(facts);
  const status = statusOf(facts, advice);
  const findings = [
    usageFinding(facts),
    ...capFindings(advice),
    ...budgetFindings(resource.spec, hasAdvice(advice, facts) ? advisedCost(advice, facts) : undefined),
  ];
  const fetchAt = new Date(usage.nextFetch);

  // Whatever has begun is watched to its end, even if the mode has changed since.
  const run = underWay(plans);
  const open = attempts.open?.change;
  if (run && isOverwritten(open, run, facts))
    return { findings, status, memo: { ...memo, overwrittenAt: now.getTime() }, plan: NOTHING_TO_DO };
  if (run && (run.phase === 'Undoing' || !isOvertaken(open, facts, advice)))
    return {
      findings: [...findings, ...(open ? [applying(open)] : [])],
      status,
      memo,
      plan: run.plan,
      wakeAt: fetchAt,
    };

  const candidates = candidatesFor(facts, advice);
  const { change: chosen, finding } = choose(resource, candidates, vetoOf(facts), withNoChange(facts, advice));
  const isBlind = candidates.length > 0 && !room;
  const change = slo.objection || isBlind ? undefined : steadied(chosen, open);
  const next = { ...memo, attempts: opened(attempts, change, plans) };
  const isWaiting = candidates.length > 0 && resource.spec.mode === 'Apply' && finding.reason !== 'SavingTooSmall';
  return {
    findings: [...findings, finding],
    status: { ...status, patch: isBlind ? undefined : patchFor(facts, candidates) },
    memo: next,
    plan: change ? planFor(change, { ...facts, memo: next }) : NOTHING_TO_DO,
    wakeAt: isBlind ? now : earliest(fetchAt, ...(isWaiting ? [after(now, REQUEUE_AFTER)] : [])),
  };
}
