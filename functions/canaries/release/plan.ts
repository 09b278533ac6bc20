import { NOTHING_TO_DO, type Plan, type PlanStep } from '../../../shared/engine/plans/plan.js';
import type { PlanMemory, Run } from '../../../shared/engine/plans/run.js';
import type { Decision } from '../../../shared/engine/reconciler.js';
import type { Aim, Target } from '../target.js';
import type { Release } from './state.js';

export const PROMOTION = 'promotion';

export const stageAt = (weight: number): string => `${weight}%`;

export const runOf = (release: Release, plans?: PlanMemory): Run | undefined =>
  plans?.run?.plan.intent === release.id ? plans.run : undefined;

/** The last stage that the guardrails have let in. The traffic stays there while the next one is held. */
export const stageOf = (release: Release, plans?: PlanMemory): string | undefined => runOf(release, plans)?.stage;

export function aimOf({ stage, weights }: Release): Aim {
  if (stage?.name === PROMOTION) return { to: 'promoted' };
  const weight = weights.find((each) => stageAt(each) === stage?.name);
  if (weight === undefined) return { to: 'stable' };
  return { to: 'share', weight, capacity: weight || (weights[1] ?? 0) };
}

function planOf({ id, title, replaces, weights, isManual, isEquivalent }: Release, { ref, title: name }: Target): Plan {
  const steps: PlanStep[] = [
    ...weights.map((weight) => ({
      stage: stageAt(weight),
      target: ref,
      description: weight
        ? `Send ${weight}% of the traffic to ${title}, and judge it`
        : `Start ${title} with no traffic`,
    })),
    { stage: PROMOTION, target: ref, description: `Promote ${title}` },
  ];
  if (isManual) steps.splice(weights.filter((weight) => weight < 100).length, 0, { approval: true });
  const message = isEquivalent
    ? `Move ${name} to copies of its ConfigMaps, so that an edit reaches only a canary.`
    : `Release ${title} of ${name}, in place of ${replaces}.`;
  return { intent: id, reason: 'NewRevision', message, urgency: 'normal', onFailure: 'hold', steps };
}

type PlanRequests = Pick<Decision, 'plan' | 'undo' | 'hold' | 'finishedStages'>;

/** What the sequencer is told. It only lets stages in: going back is no work of its, so no guardrail can hold that. */
export function planRequestsFor(release: Release | undefined, target: Target): PlanRequests {
  if (!release || release.ending?.outcome === 'Withdrawn') return { plan: NOTHING_TO_DO };
  const { id, ending, weights, passed, trial, stage, isForced } = release;
  const stages = [...weights.map(stageAt), PROMOTION];
  const plan = planOf(release, target);
  if (ending?.outcome === 'Promoted') return { plan: { ...plan, steps: [] }, finishedStages: stages };
  if (ending) return { plan: { ...plan, steps: [] }, undo: { id, message: ending.message } };

  const finishedStages = stages.slice(0, passed.length);
  const { outcome, message = '' } = trial?.last ?? {};
  const hasLapsed =
    !isForced && finishedStages.includes(stage?.name ?? '') && (outcome === 'fail' || outcome === 'blind');
  const hold = hasLapsed ? { reason: 'InDoubt', message: `${message} It goes on after the next pass.` } : undefined;
  return { plan, finishedStages, hold };
}
