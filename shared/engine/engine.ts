import type { ObjectHint } from '../../events/schemas.js';
import type { Table } from '../aws/table.js';
import { addressedTo, type Notify } from '../aws/topic.js';
import { unique } from '../collections.js';
import { ownerIn } from '../health/owner.js';
import { keyOf, type KubeObject, parseKey, refTo, type ResourceType } from '../kube/objects.js';
import type { Visit } from '../lambda/visit.js';
import { AuditLog } from '../store/audit.js';
import { Chores } from '../store/chores.js';
import { CommandStore } from '../store/commands.js';
import { ReaderIndex } from '../store/reader-index.js';
import { type Lease, type ObjectState, Records } from '../store/records.js';
import { RecoveryStore } from '../store/recovery.js';
import { Tenures } from '../store/tenures.js';
import { after, type Clock } from '../time/clock.js';
import { MINUTE, SECOND } from '../time/duration.js';
import { attempt } from './attempt.js';
import { type ChoreAction, doChores } from './chores.js';
import type { Source } from './clients.js';
import type { Capability } from './definition.js';
import { HandBacks } from './hand-back.js';
import { Journal } from './journal.js';
import { type Kind, parentKey, type Resource } from './kind.js';
import { announcer } from './kube-events.js';
import { countReconcile } from './measures.js';
import { ClaimStore } from './plans/claims.js';
import type { Enqueue } from './queue.js';
import type { Reconciler } from './reconciler.js';
import { sourceKey } from './sources.js';
import { staleReaders } from './stale-readers.js';
import type { Surroundings } from './surroundings.js';
import { Workspace } from './workspace.js';

/** A lease outlasts its invocation, so that two never act on one object. */
const LEASE_MARGIN = 5 * SECOND;
/** Later due times are left to the sweep. */
const LONGEST_DELAY = MINUTE;
/** Stands in for Lambda's limit of 16. A longer chain of invocations goes on at the pace of the sweep. */
export const MAX_HOPS = 32;

export interface EngineOptions {
  capability: Capability;
  reconcilers: Reconciler[];
  /** What they follow outside the cluster. */
  sources?: Source[];
  chores?: Record<string, ChoreAction>;
  /** Those of every capability that is enabled. */
  kinds: ResourceType<Resource>[];
  table: Table;
  enqueue: Enqueue;
  notify: Notify;
  clock: Clock;
  /** Spreads retries. The default is `Math.random`. */
  random?: () => number;
}

/** What a capability brings to the engine. */
export type Behaviour = Pick<EngineOptions, 'reconcilers' | 'sources' | 'chores'>;

/** One invocation's work on one object: lease, converge, record, and wake whoever is next. */
export class Engine {
  private readonly tenures: Tenures;

  constructor(private readonly options: EngineOptions) {
    this.tenures = new Tenures(options.table);
  }

  /** It throws only when the table or the queue fails, which no spec can be blamed for. */
  reconcile(hint: ObjectHint, visit: Visit): Promise<void> {
    return this.underLease(hint, visit).catch((error: unknown) => {
      countReconcile(visit.telemetry, true);
      throw error;
    });
  }

  private async underLease(hint: ObjectHint, visit: Visit): Promise<void> {
    const { clock } = this.options;
    const reconciler = this.reconcilerFor(hint);
    const key = keyOf(refTo(reconciler.kind, hint));
    const { records, index } = this.storesOf(visit);
    const telemetry = visit.telemetry.with({ object: key });

    const until = after(visit.deadline, LEASE_MARGIN);
    const lease = await (hint.dueAt === undefined
      ? records.acquire(key, clock(), until)
      : records.acquireIfDue(key, clock(), until, hint.dueAt));
    if (!lease) return telemetry.debug('Another invocation has this in hand');

    // A delayed message was sent before its object was due.
    const wokenAt = visit.wokenAt && new Date(Math.max(visit.wokenAt.getTime(), hint.dueAt ?? 0));
    const surroundings = await this.surroundingsFor(reconciler.kind, lease, { ...visit, telemetry, wokenAt });
    const { next, changed } = await telemetry.timed('ReconcileDuration', () =>
      attempt(reconciler, surroundings, this.options.random),
    );
    const release = await (next ? records.release(lease, next.state, next.dueAt) : records.forget(lease, clock()));
    if (release === 'lost') telemetry.warn('The lease had passed on; its new holder takes over');
    else await Promise.all(noLongerRead(lease.state, next?.state).map((read) => index.remove(read, key)));

    const hops = (hint.hops ?? 0) + 1;
    if (hops > MAX_HOPS) return telemetry.info(`${MAX_HOPS} invocations in a row; leaving the rest to the sweep`);
    const readers = (await Promise.all(changed.map((object) => index.readersOf(object)))).flat();
    // The watcher would report these too, but later, and only while it lives.
    const own = changed.filter((each) =>
      this.options.reconcilers.some(({ kind }) => kind.kind === parseKey(each).kind),
    );
    const others = unique([...readers, ...own]).filter((reader) => reader !== key);
    // What an invocation wrote after it lost its lease may have come too late for the new holder to see.
    await this.wake(release === 'released' ? others : [key, ...others], visit, hops);
    if (release === 'released' && next) await this.hasten(key, next.dueAt, visit, hops);
  }

  /** The capability's part of the sweep: wakes the resources whose dependencies have changed since they read them. */
  async checkDependencies(visit: Visit): Promise<void> {
    const { capability, kinds, sources = [] } = this.options;
    const records = await this.storesOf(visit).records.all();
    const { reads, watches = [] } = capability;
    const stale = await staleReaders(records, [...reads, ...watches, ...kinds], sources, visit);
    if (stale.length > 0) visit.telemetry.info('Dependencies have changed', { resources: stale.length });
    await this.wake(stale, visit, 1);
  }

  /** Wakes the resources that follow something outside the cluster. They read it afresh. */
  async sourceChanged({ kind, name }: { kind: string; name: string }, visit: Visit): Promise<void> {
    await this.wake(await this.storesOf(visit).index.readersOf(sourceKey(kind, name)), visit, 1);
  }

  doChores(visit: Visit): Promise<void> {
    const { capability, chores: actions = {}, table, clock } = this.options;
    return doChores({ capability: capability.name, routine: capability.routine, actions, table, clock }, visit);
  }

  private async surroundingsFor(kind: Kind, lease: Lease, visit: Visit): Promise<Surroundings> {
    const { capability, kinds, table, clock } = this.options;
    const { cluster, kube, telemetry, correlationId, deadline, wokenAt } = visit;
    const { records, index } = this.storesOf(visit);
    const origin = { cluster: cluster.alias, actor: `outrigger/${capability.name}`, correlationId };
    const beforeRead = (read: string) => (lease.state.reads?.[read] ? Promise.resolve() : index.add(read, lease.key));
    const holdersOf = (namespace: KubeObject['metadata'], age: number) =>
      this.tenures.holdersOf(cluster.alias, namespace, clock().getTime() - age);
    const journal = new Journal(lease, { records, audit: new AuditLog(table, clock) }, origin, clock);
    const notify: Notify = (notice) =>
      this.options.notify(addressedTo(journal.state.owner ?? ownerIn(cluster), notice));
    const commands = await new CommandStore(table).over({
      cluster: cluster.alias,
      object: lease.key,
      parent: parentKey(kind, lease.key),
    });
    const handBacks = new HandBacks(journal, kube, telemetry);
    return {
      cluster,
      kinds,
      kube,
      journal,
      commands,
      telemetry,
      clock,
      deadline,
      wokenAt,
      workspace: new Workspace({ cluster, kube, telemetry, beforeRead, notify, holdersOf, handBacks }),
      async startRecovery(cause) {
        commands.recovery = await new RecoveryStore(table, cluster.alias).start(cause, commands, clock());
      },
      claims: new ClaimStore(table, cluster.alias),
      chores: new Chores(table, capability.name, cluster.alias),
      announce: announcer(kube, clock, telemetry, correlationId),
    };
  }

  private wake(keys: string[], { cluster, correlationId }: Visit, hops: number): Promise<void> {
    const hints = keys.map((key) => ({ ...parseKey(key), correlationId, hops }));
    return this.options.enqueue(cluster.alias, hints);
  }

  private async hasten(key: string, dueAt: Date, { cluster, correlationId }: Visit, hops: number): Promise<void> {
    const delay = Math.max(0, dueAt.getTime() - this.options.clock().getTime());
    if (delay > LONGEST_DELAY) return;
    const hint = { ...parseKey(key), correlationId, hops, dueAt: dueAt.getTime() };
    await this.options.enqueue(cluster.alias, [hint], Math.ceil(delay / SECOND));
  }

  private reconcilerFor({ kind, namespace }: ObjectHint): Reconciler {
    const reconciler = this.options.reconcilers.find((candidate) => candidate.kind.kind === kind);
    if (!reconciler) throw new Error(`The ${this.options.capability.name} function does not reconcile ${kind}.`);
    if (reconciler.kind.namespaced && !namespace) throw new Error(`The event names a ${kind} without its namespace.`);
    return reconciler;
  }

  private storesOf({ cluster }: Visit) {
    const { table, capability } = this.options;
    return {
      records: new Records(table, capability.name, cluster.alias),
      index: new ReaderIndex(table, capability.name, cluster.alias),
    };
  }
}

const noLongerRead = (before: ObjectState, now?: ObjectState): string[] =>
  Object.keys(before.reads ?? {}).filter((key) => !now?.reads?.[key]);
