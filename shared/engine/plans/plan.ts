import { unique } from '../../collections.js';
import { keyOf, type ObjectRef } from '../../kube/objects.js';
import type { Reader, Writers } from '../clients.js';
import type { Why } from '../findings.js';

/** Includes the uid, so that a plan never acts on a recreated object of the same name. */
export type Target = ObjectRef & { uid: string };

export interface ActionStep<Args = unknown> {
  action: string;
  target: Target;
  args: Args;
  /** What an approver reads. */
  description: string;
  /** If the step fails, the failure is recorded and the plan continues. */
  optional?: boolean;
  /** The step disrupts nothing, so it needs no lock on its target. */
  shared?: boolean;
  /** For an action that needs several attempts: how long to repeat it before the step fails. */
  within?: string;
  /** The step runs only if its target still has this value. */
  expect?: unknown;
  /** For an undo step that works out by itself what is left to revert. It gets no `expect`. */
  unconditional?: boolean;
  /** The target's controller may change the value again, so the plan does not require it to last. */
  isTransient?: boolean;
  /** Names steps that belong together. If the `expect` of one does not hold, the rest of the group is skipped. */
  group?: string;
}

export interface CheckRef<Args = unknown> {
  check: string;
  target?: Target;
  args: Args;
  description: string;
}

/**
 * Work that the reconciler does with its own steps. The sequencer admits the stage, and continues when the reconciler
 * reports it finished.
 */
export interface StageStep {
  stage: string;
  target: Target;
  description: string;
}

export type PlanStep =
  | ActionStep
  | StageStep
  /** Fails when a check fails, or has made no progress for `within`. With `for`, it goes on watching that long. */
  | { verify: CheckRef[]; within: string; for?: string }
  | { wait: string }
  | { approval: true };

/** Disruptive or multi-step work, as data. It is stored and shown, so it holds no secret. */
export interface Plan extends Why {
  /** The purpose of the plan. A plan that has begun continues for as long as the reconciler proposes this intent. */
  intent: string;
  urgency: 'normal' | 'containment';
  /** The plan adds missing capacity. Like a containment, it does not wait for plans that are only waiting. */
  isPressing?: boolean;
  /** The plan only directs other plans, which take their own locks. It therefore takes no lock. */
  onlyDirects?: boolean;
  /** Empty if there is nothing left to do. */
  steps: PlanStep[];
  onFailure: 'hold' | 'undo';
  /** Once it has begun, skip each action and check that the reconciler no longer proposes. It never grows. */
  shrinks?: boolean;
  /** The plan is never retried, so a rejection ends it. Its log and its undo steps are kept afterwards. */
  once?: boolean;
  /** When the incident began, in epoch milliseconds. */
  troubleSince?: number;
}

/**
 * Tells the sequencer that nothing is left to do. An earlier failure then no longer keeps the resource from being
 * Ready.
 */
export const NOTHING_TO_DO: Plan = {
  intent: '',
  reason: '',
  message: '',
  urgency: 'normal',
  onFailure: 'hold',
  steps: [],
};

export interface UndoRequest {
  /** Each request is carried out once. */
  id: string;
  message: string;
}

/** Thrown by an action that cannot succeed. The step fails at once, whereas any other error is retried. */
export class StepRefused extends Error {
  override name = 'StepRefused';
}

/** The part of a target that an action changes. */
export interface Reading {
  /** Audited, and compared before an undo. */
  value: unknown;
  /** The field manager, other than Outrigger, that last changed it. */
  changedBy?: string;
  /** What the plan's log should add when the step is done. */
  remark?: string;
}

export interface PlanAction<Args = unknown, R extends Reading = Reading> {
  /** Called before every attempt. Returns undefined if the target is gone. */
  read(step: ActionStep<Args>, read: Reader): Promise<R | undefined>;
  reached(step: ActionStep<Args>, reading: R): boolean;
  /** Makes the change, and returns the new value. */
  apply(step: ActionStep<Args>, reading: R, write: Writers): Promise<unknown>;
  /**
   * Returns the steps that revert the change. A step on the same target is skipped if someone has changed the target
   * since.
   */
  undo?(step: ActionStep<Args>, before: unknown): PlanStep[];
  /** The action is counted in the Rollbacks metric. */
  isRollback?: boolean;
  /** The change is meant to stay, so the plan succeeds only if it is still in place at the end. */
  isLasting?: boolean;
  /** The action reports the earlier steps to people, so it fails if one of their lasting changes is not in place. */
  claimsEarlierChanges?: boolean;
}

export interface CheckResult {
  outcome: 'pass' | 'fail' | 'pending';
  message: string;
  /** While this keeps changing, the check's time does not run out. */
  progress?: string;
}

export interface PlanCheck<Args = unknown> {
  run(check: CheckRef<Args>, read: Reader): Promise<CheckResult>;
}

/** The actions and checks that a reconciler's plans can name. */
export interface ActionRegistry {
  actions: Record<string, PlanAction>;
  checks: Record<string, PlanCheck>;
}

// A plan, its undo steps and the resource's status share one table item, which holds at most 400 KB.
export const MAX_PLAN_STEPS = 300;
const MAX_PLAN_KB = 200;
/** For the plan together with its undo steps. */
export const MAX_PROGRESS_KB = 280;

export const kilobytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value)) / 1024;

/** Says which limit the steps of a plan exceed, if any. */
export function limitExceededBy(steps: PlanStep[]): string | undefined {
  if (steps.length > MAX_PLAN_STEPS) return `${MAX_PLAN_STEPS} changes`;
  return kilobytesOf(steps) > MAX_PLAN_KB ? `${MAX_PLAN_KB} KB` : undefined;
}

export const combineRegistries = (...parts: Partial<ActionRegistry>[]): ActionRegistry => ({
  actions: Object.fromEntries(parts.flatMap(({ actions = {} }) => Object.entries(actions))),
  checks: Object.fromEntries(parts.flatMap(({ checks = {} }) => Object.entries(checks))),
});

/** The objects that the plan locks against other plans. */
export const targetsOf = ({ steps }: Pick<Plan, 'steps'>): string[] =>
  unique(
    steps
      .flatMap((step): Partial<ActionStep>[] => ('target' in step ? [step] : 'verify' in step ? step.verify : []))
      .flatMap(({ target, shared }) => (target && !shared ? [keyOf(target)] : [])),
  );

export const isDisruptive = (step: PlanStep): boolean => 'action' in step && !step.shared;

export function describeStep(step: PlanStep): string {
  if ('description' in step) return step.description;
  if ('verify' in step) {
    const claims = step.verify.map(({ description }) => description).join(' and ');
    return step.for ? `Watch for ${step.for} that ${claims}` : `Verify that ${claims}`;
  }
  return 'wait' in step ? `Wait ${step.wait}` : 'Wait for an approval';
}
