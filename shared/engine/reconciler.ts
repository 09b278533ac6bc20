import type { Requests } from '../store/command-items.js';
import type { Readers, Writers } from './clients.js';
import type { Finding, Why } from './findings.js';
import type { CommonSpec, Kind, Resource } from './kind.js';
import type { ActionRegistry, Plan, UndoRequest } from './plans/plan.js';
import type { PlanMemory } from './plans/run.js';
import type { Work } from './work.js';

/** A routine change, as data. It becomes an audit entry and a Kubernetes Event, so it holds no secret. */
export interface Step extends Why {
  action: string;
  /** What it changes. */
  target: string;
  before?: unknown;
  /** The new value. Needed if one reconcile may change the same target more than once. */
  to?: string;
  /** The step is one slice of long work. It may be repeated at once, provided that each slice changes the memo. */
  continues?: boolean;
  /**
   * The step cleans up after an earlier one, such as uncordoning a node. Neither a suspension nor a pause blocks it.
   */
  isCompensating?: boolean;
  /** The step is part of a plan that has begun, so any pause blocks it. */
  isDisruptive?: boolean;
}

export interface Decision<Status = object, S extends Step = Step, Memo = unknown> {
  /**
   * List causes before their effects. Ready takes its reason and message from the first finding that is not met, or
   * else from the last.
   */
  findings: Finding[];
  status?: Status;
  /** The engine runs them, then observes and decides again. */
  steps?: S[];
  /** Disruptive work. The sequencer runs it when the guardrails allow. */
  plan?: Plan;
  /** The stages of that plan which are done, or no longer needed. */
  finishedStages?: string[];
  /** Undoes the running plan, or one that ran `once`. */
  undo?: UndoRequest;
  /** A reason, other than the guardrails, why the plan must not change anything now. */
  hold?: Why;
  /** The clean-up has no step now but is not finished, so the finalizer stays. */
  isFinalizerPending?: boolean;
  /** When time alone will change this decision. */
  wakeAt?: Date;
  /**
   * When the resource raises an alert, unless a later decision postpones that. This works while the cluster is
   * unreachable.
   */
  alarmAt?: Date;
  /**
   * What the resource keeps paused, suspended or isolated. Its owner is notified if it is deleted while any of these
   * remain.
   */
  holds?: string[];
  /**
   * Annotations to set on the resource itself, so that backups include them. Null removes one. The kind must set
   * `cleansUp`.
   */
  annotations?: Record<string, string | null>;
  /** Kept in the table and in the status, for the next decision about this object. Never a secret. */
  memo?: Memo;
}

export interface ReconcileInput<R, Observation, Memo = unknown> {
  resource: R;
  observed: Observation;
  now: Date;
  memo?: Memo;
  deleting?: boolean;
  /**
   * The latest command of each type. A command is never removed, so the reconciler must use its id to tell whether it
   * is done.
   */
  requests?: Requests;
  plans?: PlanMemory;
}

/**
 * Returns the new value, for the audit trail. An action that decides not to act returns `{ withheld: reason }`, and no
 * Event is written.
 */
export type Action<S extends Step, R, Observation, Memo = unknown> = (
  step: S,
  input: ReconcileInput<R, Observation, Memo>,
  write: Writers,
  work: Work<Memo>,
) => Promise<unknown>;

/** Observing reads, deciding is pure, and only actions write. The engine does the rest. */
export interface Reconciler<
  Spec extends CommonSpec = CommonSpec,
  Status extends object = object,
  Observation = unknown,
  S extends Step = Step,
  Memo = unknown,
> {
  kind: Kind<Spec, Status>;
  observe(resource: Resource<Spec, Status>, read: Readers, memo?: Memo, plans?: PlanMemory): Promise<Observation>;
  decide(input: ReconcileInput<Resource<Spec, Status>, Observation, Memo>): Decision<Status, S, Memo>;
  actions: { [Name in S['action']]: Action<S & { action: Name }, Resource<Spec, Status>, Observation, Memo> };
  /** The actions and checks that its plans may name. */
  registry?: ActionRegistry;
  /** Leaves out of the status's checkpoint what is large and can be observed again. The default is the whole memo. */
  durablePartOf?(memo: Memo): Memo;
  /** While true, a finalizer holds the object's deletion until `decide` has no more steps. */
  needsCleanUp?(resource: Resource<Spec, Status>): boolean;
}

/** Checks that the parts fit each other, then forgets their types, so that one engine can run them all. */
export function defineReconciler<Spec extends CommonSpec, Status extends object, Observation, S extends Step, Memo>(
  reconciler: Reconciler<Spec, Status, Observation, S, Memo>,
): Reconciler {
  return reconciler as unknown as Reconciler;
}
