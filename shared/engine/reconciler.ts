import type { Requests } from '../store/command-items.js';
import type { Readers, Writers } from './clients.js';
import type { Finding, Why } from './findings.js';
import type { CommonSpec, Kind, Resource } from './kind.js';
import type { Plan, Repertoire, UndoWish } from './plans/plan.js';
import type { PlanMemory } from './plans/run.js';
import type { Work } from './work.js';

/** A routine change, as data. It becomes an audit entry and a Kubernetes Event, so it holds no secret. */
export interface Step extends Why {
  action: string;
  /** What it changes. */
  target: string;
  before?: unknown;
  /** What it changes that to, where one reconcile may change it more than once. */
  to?: string;
  /** It is a slice of long work, and may be needed again at once, so long as each slice changes the memo. */
  continues?: boolean;
  /** It puts right what an earlier step left, so neither a suspension nor a pause holds it back. */
  isOwed?: boolean;
  /** It works under a plan that has begun, so any pause holds it back. */
  isDisruptive?: boolean;
}

export interface Decision<Status = object, S extends Step = Step, Memo = unknown> {
  /** Causes before effects. Ready takes its words from the first that is not met, or else from the last. */
  findings: Finding[];
  status?: Status;
  /** The engine runs them, then observes and decides again. */
  steps?: S[];
  /** Disruptive work. The sequencer runs it when the guardrails allow. */
  plan?: Plan;
  /** The stages of that plan which are done, or no longer needed. */
  finishedStages?: string[];
  /** Take back the plan that is under way, or one that ran `once`. */
  undo?: UndoWish;
  /** Why its plan may change nothing now, beyond what the guardrails know. */
  hold?: Why;
  /** Its clean-up has no step now, and is not over. */
  lingers?: boolean;
  /** When time alone will change this decision. */
  wakeAt?: Date;
  /** When it becomes a concern, unless a later decision moves this on. That needs no cluster. */
  alarmAt?: Date;
  /** What it keeps paused, suspended or cut off. The owner is notified if the resource goes and leaves any. */
  holds?: string[];
  /** To set on the resource itself, where a backup keeps them. Null removes one. It needs `cleansUp`. */
  annotations?: Record<string, string | null>;
  /** Kept in the table and in the status, for the next decision about this object. Never a secret. */
  memo?: Memo;
}

export interface Situation<R, Seen, Memo = unknown> {
  resource: R;
  seen: Seen;
  now: Date;
  memo?: Memo;
  deleting?: boolean;
  /** The latest command of each sort. It stays, so the reconciler must know by its id whether it has been met. */
  requests?: Requests;
  plans?: PlanMemory;
}

/** Gives what it left behind, for the audit trail; or `{ withheld: reason }`, and its step is not announced as made. */
export type Action<S extends Step, R, Seen, Memo = unknown> = (
  step: S,
  situation: Situation<R, Seen, Memo>,
  write: Writers,
  work: Work<Memo>,
) => Promise<unknown>;

/** Observing reads, deciding is pure, and only actions write. The engine does the rest. */
export interface Reconciler<
  Spec extends CommonSpec = CommonSpec,
  Status extends object = object,
  Seen = unknown,
  S extends Step = Step,
  Memo = unknown,
> {
  kind: Kind<Spec, Status>;
  observe(resource: Resource<Spec, Status>, read: Readers, memo?: Memo, plans?: PlanMemory): Promise<Seen>;
  decide(situation: Situation<Resource<Spec, Status>, Seen, Memo>): Decision<Status, S, Memo>;
  actions: { [Name in S['action']]: Action<S & { action: Name }, Resource<Spec, Status>, Seen, Memo> };
  /** The actions and checks that its plans may name. */
  repertoire?: Repertoire;
  /** Leaves out of the status's checkpoint what is large and can be observed again. The default is the whole memo. */
  durablePartOf?(memo: Memo): Memo;
  /** While true, a finalizer holds the object's deletion until `decide` has no more steps. */
  needsCleanUp?(resource: Resource<Spec, Status>): boolean;
}

/** Checks that the parts fit each other, then forgets their types, so that one engine can run them all. */
export function defineReconciler<Spec extends CommonSpec, Status extends object, Seen, S extends Step, Memo>(
  reconciler: Reconciler<Spec, Status, Seen, S, Memo>,
): Reconciler {
  return reconciler as unknown as Reconciler;
}
