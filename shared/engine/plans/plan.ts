import { unique } from '../../collections.js';
import { keyOf, type ObjectRef } from '../../kube/objects.js';
import type { Reader, Writers } from '../clients.js';
import type { Why } from '../findings.js';

/** With its uid, so that a namesake is never taken for it. */
export type Target = ObjectRef & { uid: string };

export interface ActionStep<Args = unknown> {
  action: string;
  target: Target;
  args: Args;
  /** What an approver reads. */
  description: string;
  /** If it fails, that is recorded and the plan goes on. */
  optional?: boolean;
  /** It disrupts nothing, so other plans may be at work on its target meanwhile. */
  shared?: boolean;
  /** For an action that takes several tries: it is repeated until it has reached its end, for this long. */
  within?: string;
  /** It is not taken unless its target's value is still this. */
  expect?: unknown;
  /** In an undo: it looks for itself at what is left to take back, so it gets no `expect`. */
  unconditional?: boolean;
  /** Its target's own controller may change it again, although its action is lasting. */
  isTransient?: boolean;
  /** Steps that make sense only together. If one is not as it expects, none of the rest is taken. */
  group?: string;
}

export interface CheckRef<Args = unknown> {
  check: string;
  target?: Target;
  args: Args;
  description: string;
}

/** Work that the reconciler does by steps of its own. The sequencer lets it in, and goes on when that is finished. */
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
  /** What it is for. A plan that has begun goes on while its reconciler has this intent, whatever steps are left. */
  intent: string;
  urgency: 'normal' | 'containment';
  /** It adds what is lacking, so like a containment it does not wait for plans that only let time pass. */
  isPressing?: boolean;
  /** Other plans do its work, and each takes its own place under a cluster's cap. So it takes none. */
  onlyDirects?: boolean;
  /** None when there is nothing left to do. */
  steps: PlanStep[];
  onFailure: 'hold' | 'undo';
  /** Once it has begun, skip each action and check that the reconciler no longer proposes. It never grows. */
  shrinks?: boolean;
  /** It is never tried a second time, so a rejection ends it. Its log and its undo are kept afterwards. */
  once?: boolean;
  /** When the trouble began that a containment answers, in epoch milliseconds. */
  troubleSince?: number;
}

/** It tells the sequencer that nothing is left to do, which ends a failure's hold on Ready. */
export const NOTHING_TO_DO: Plan = {
  intent: '',
  reason: '',
  message: '',
  urgency: 'normal',
  onFailure: 'hold',
  steps: [],
};

export interface UndoWish {
  /** Each is acted on once. */
  id: string;
  message: string;
}

/** An action can never succeed as things stand. It fails its step, where any other error is retried. */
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
  /** Before every attempt. Undefined when the target is gone. */
  read(step: ActionStep<Args>, read: Reader): Promise<R | undefined>;
  reached(step: ActionStep<Args>, reading: R): boolean;
  /** Gives the value after. */
  apply(step: ActionStep<Args>, reading: R, write: Writers): Promise<unknown>;
  /** The steps that take it back. Those on the same target are skipped if that has changed since. */
  undo?(step: ActionStep<Args>, before: unknown): PlanStep[];
  /** It counts among the rollbacks. */
  isRollback?: boolean;
  /** Its change is meant to stay, so a plan succeeds only if that is still in place at its end. */
  isLasting?: boolean;
  /** It tells people of the steps before it, so it fails if a lasting change of those is not in place. */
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

/** What a reconciler's plans are made of. */
export interface Repertoire {
  actions: Record<string, PlanAction>;
  checks: Record<string, PlanCheck>;
}

/** It keeps a plan well within one table item. */
export const MAX_PLAN_STEPS = 300;

export const repertoireOf = (...parts: Partial<Repertoire>[]): Repertoire => ({
  actions: Object.fromEntries(parts.flatMap(({ actions = {} }) => Object.entries(actions))),
  checks: Object.fromEntries(parts.flatMap(({ checks = {} }) => Object.entries(checks))),
});

/** What no other plan may disrupt meanwhile. */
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
