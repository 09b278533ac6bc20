import type { Notice } from '../aws/topic.js';
import type { KubeClient, ListOptions, Precondition } from '../kube/client.js';
import type { Request } from '../kube/connection.js';
import type { HandBackScope } from '../kube/hand-back.js';
import type { KubeObject, Manifest, ObjectName, ResourceType } from '../kube/objects.js';
import type { ClusterEntry } from '../lambda/deployment.js';
import type { Requests } from '../store/command-items.js';
import type { Tenure } from '../tenure.js';
import type { CommonSpec, Kind, Resource } from './kind.js';
import type { Plan, Repertoire, UndoWish } from './plans/plan.js';
import type { PlanMemory } from './plans/run.js';
import type { Source } from './sources.js';
import type { Work } from './work.js';

export interface Why {
  /** One word in CamelCase, for programs. */
  reason: string;
  /** For people: what is wrong, and what to do. */
  message: string;
}

/** One thing that must hold for a resource to be Ready. It becomes a condition. */
export interface Finding extends Why {
  type: string;
  /** `stalled` will not mend itself: someone has to change something. */
  state: 'met' | 'pending' | 'stalled';
}

export const met = (type: string, why: Why): Finding => ({ type, state: 'met', ...why });
export const pending = (type: string, why: Why): Finding => ({ type, state: 'pending', ...why });
export const stalled = (type: string, why: Why): Finding => ({ type, state: 'stalled', ...why });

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

/** Reads afresh each time, and watches nothing. */
export interface Reader {
  cluster: ClusterEntry;
  peek<T extends KubeObject>(type: ResourceType<T>, name: ObjectName): Promise<T | undefined>;
  list<T extends KubeObject>(type: ResourceType<T>, options: ListOptions): Promise<T[]>;
  /** For what is no object: a log, a service behind the API server's proxy, or a port-forward that only asks. */
  fetch<T>(request: Pick<Request, 'path' | 'query' | 'headers' | 'isText' | 'signal' | 'transport'>): Promise<T>;
  /** With the rights of a user that the capability `actsAs`. */
  readingAs(user: string): Reader;
}

/** When what these give changes, appears or goes, the resource is reconciled again. */
export interface Readers extends Reader {
  /** As in the situation, for an observation that is needed only when something has been asked for. */
  requests: Requests;
  get<T extends KubeObject>(type: ResourceType<T>, name: ObjectName): Promise<T | undefined>;
  /** For objects that were listed. Only the sweep finds that they have changed. */
  watch(objects: KubeObject[]): void;
  follow<T>(source: Source<T>, names: string[]): Promise<Map<string, T>>;
  followOne<T>(source: Source<T>, name: string): Promise<T | undefined>;
  /** Which things in AWS are this namespace's, and not an earlier one's of its name. It needs `checksTenure`. */
  tenureOf(namespace: string | undefined): Promise<Tenure>;
}

export interface Writers {
  cluster: ClusterEntry;
  create(type: ResourceType, manifest: Manifest): Promise<void>;
  patch<T extends KubeObject>(
    type: ResourceType<T>,
    target: Precondition,
    changes: Record<string, unknown>,
    subresource?: 'resize',
  ): Promise<T>;
  /** Patches an object that someone else applies, and then gives the fields back to them. */
  patchForOwner<T extends KubeObject>(
    type: ResourceType<T>,
    object: KubeObject,
    changes: Record<string, unknown>,
    scope: HandBackScope,
  ): Promise<T>;
  delete(type: ResourceType, target: Precondition): Promise<void>;
  evict(pod: Precondition): Promise<void>;
  /** A port-forward that changes something. */
  tunnel: Reader['fetch'];
  /** Tells the resource's owner. */
  notify(notice: Notice): Promise<void>;
  count(metric: string, value?: number): void;
  /** A client with the rights of a user that the capability `actsAs`. */
  actingAs: KubeClient['as'];
  tenureOf: Readers['tenureOf'];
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
