import type { Decision, Step } from '../reconciler.js';
import { NOTHING_TO_DO, type Target } from './plan.js';
import type { PlanMemory } from './run.js';

// For plans whose stages are derived from the observed state in each reconcile, so that they store nothing themselves.

export interface Stage<S extends Step> {
  name: string;
  description: string;
  isDone: boolean;
  /** The stage's next step. Absent while the stage is waiting. */
  next?: S;
}

export interface Change<S extends Step> {
  intent: string;
  message: string;
  /** An urgent change replaces one that is running, and ignores maintenance windows. */
  isUrgent?: boolean;
  stages: Stage<S>[];
}

export interface Progress<S extends Step> extends Pick<Decision, 'plan' | 'finishedStages'> {
  step?: S;
  /** The description of the running stage. */
  doing?: string;
}

/**
 * Picks the change to work on. A stage ends only once the target is stable, so that the plan keeps its lock until then.
 */
export function progressThrough<S extends Step>(
  changes: Change<S>[],
  plans: PlanMemory | undefined,
  { target, isAtRest }: { target: Target; isAtRest: boolean },
): Progress<S> {
  const run = plans?.run?.phase === 'Running' ? plans.run : undefined;
  const isOpen = ({ stages }: Change<S>) => stages.some(({ isDone }) => !isDone);
  const running = changes.find(({ intent }) => intent === run?.plan.intent);
  const change = changes.find((each) => each.isUrgent && isOpen(each)) ?? running ?? changes.find(isOpen);
  if (!change) return { plan: NOTHING_TO_DO };

  const { intent, message, stages, isUrgent } = change;
  const steps = isOpen(change) ? stages.map(({ name, description }) => ({ stage: name, target, description })) : [];
  const stage = change === running ? stages.find(({ name }) => name === run?.stage) : undefined;
  const isFinished = (each: Stage<S>) => each.isDone && (each !== stage || isAtRest);
  return {
    plan: { intent, reason: 'Change', message, urgency: isUrgent ? 'containment' : 'normal', onFailure: 'hold', steps },
    finishedStages: stages.filter(isFinished).map(({ name }) => name),
    step: stage && !stage.isDone && stage.next ? { ...stage.next, isDisruptive: true } : undefined,
    doing: stage && !isFinished(stage) ? stage.description : undefined,
  };
}
