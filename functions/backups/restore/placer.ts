import { holdersOfSync } from '../../../shared/gitops/hold.js';
import { claims, clusterRoleBindings, namespaces, services } from '../../../shared/kube/builtins.js';
import { isSameType, resourceNameOf, type ServedType } from '../../../shared/kube/discovery.js';
import { isConflict, isInvalid } from '../../../shared/kube/errors.js';
import type { OwnerReference, ResourceType } from '../../../shared/kube/objects.js';
import { mayCarryData } from '../carriers.js';
import { namespaceOfSubject } from '../subjects.js';
import { awaitBackends } from './backends.js';
import { Claims } from './claims.js';
import { cleaned, withoutAddress, withoutNodePorts } from './clean.js';
import { firstLoss } from './compare.js';
import { forDrill, isCreatedInDrill, isTerm, whyLeftOutOfDrill } from './drill.js';
import { reconcileExisting } from './existing.js';
import { inheriting, isRestoredIssuer, passOn } from './inheritance.js';
import type { Job } from './job.js';
import { Postgres } from './postgres.js';
import { ReplicaSets } from './replica-sets.js';
import { beyondEdit, type Line, type ObjectResult } from './report.js';
import { Scratch } from './scratch.js';
import type { Selection } from './selection.js';
import { RetryableError } from './retries.js';
import type { AnyObject, Item, Wanted } from './shapes.js';
import { REMADE, whySkipped } from './skips.js';
import { whyBoundToSource } from './source-bound.js';
import { Statuses } from './statuses.js';
import { tierNamed } from './tiers.js';
import type { Transforms } from './transforms.js';

/** Restores single objects. Each can be tried any number of times. */
export class Placer {
  private readonly claims: Claims;
  private readonly postgres: Postgres;
  private readonly replicaSets: ReplicaSets;
  private readonly scratch: Scratch;
  private readonly statuses: Statuses;

  constructor(
    private readonly job: Job,
    private readonly selection: Selection,
    private readonly transforms: Transforms,
    /** The claims and databases that have failed so far. */
    private readonly lostStores: Line[],
  ) {
    [this.claims, this.postgres, this.statuses] = [new Claims(job), new Postgres(job), new Statuses(job)];
    [this.replicaSets, this.scratch] = [new ReplicaSets(job), new Scratch(job)];
  }

  async place(type: ServedType, original: AnyObject, tier: number): Promise<ObjectResult> {
    const { order, begun } = this.job;
    const early = await this.resultWithoutWriting(type, original);
    if (early) return early;

    const isOnlyNeeded = !type.namespaced && !isSameType(type, namespaces) && !this.selection.isNamed(type, original);
    const hasOrdinaryStatus = await this.statuses.isOrdinaryField(type, tier);
    const plain = this.plainOf(type, original, { isOnlyNeeded, hasOrdinaryStatus });
    // The platform makes a drill's terms, so its author must have no say in them.
    const { wanted, remark } = order.drill && isTerm(type) ? { wanted: plain } : this.transforms.apply(type, plain);
    if (type.kind === 'ReplicaSet') {
      if (await this.replicaSets.isLeftToController(original, wanted)) return { result: 'skip', remark: REMADE };
      await this.replicaSets.awaitStable(original, tier);
    }
    const item = {
      type,
      original,
      tier,
      isOnlyNeeded,
      hasOrdinaryStatus,
      wanted: order.drill ? forDrill(type, wanted, begun) : wanted,
    };
    const [placed, actual] = await this.put(item);
    const objectResult = isSameType(type, claims)
      ? this.claims.resultFor(original, placed, order.dryRun && placed.result === 'create' ? undefined : actual)
      : this.postgres.resultFor(item, placed, actual);
    if (objectResult.result !== 'create' && objectResult.result !== 'update') return objectResult;
    return {
      ...objectResult,
      remark: [remark, objectResult.remark].filter(Boolean).join('; ') || undefined,
      isAwaited: objectResult.isAwaited ?? (isRestoredIssuer(wanted) || undefined),
    };
  }

  private async resultWithoutWriting(type: ServedType, original: AnyObject): Promise<ObjectResult | undefined> {
    const { drill } = this.job.order;
    const term = drill && isTerm(type) ? await this.scratch.place(type, original) : undefined;
    if (term) return term;
    const skip = whySkipped(type, original) ?? (this.postgres.isMadeAgain(type, original) && REMADE);
    if (skip) return { result: 'skip', remark: skip };
    if (drill) await this.postgres.checkSnapshot(type, original);
    const unsafe =
      (drill ? whyLeftOutOfDrill(type, original) : undefined) ?? whyBoundToSource(type, original, this.job);
    return unsafe ? { result: 'leftOut', remark: unsafe } : undefined;
  }

  private plainOf(
    type: ServedType,
    original: AnyObject,
    terms: Pick<Item, 'isOnlyNeeded' | 'hasOrdinaryStatus'>,
  ): Wanted {
    const { targets } = this.job;
    // A binding that comes along for one namespace must grant nothing to anyone else.
    const isBinding = terms.isOnlyNeeded && isSameType(type, clusterRoleBindings);
    const subjects = original.subjects?.filter((each) => !isBinding || targets.has(namespaceOfSubject(each) ?? ''));
    const plain = inheriting(type, original, cleaned(type, { ...original, subjects }, targets));
    return terms.hasOrdinaryStatus ? { ...plain, status: original.status } : plain;
  }

  /** Gives the object too: as it is, or in a dry run as it would be. */
  private async put(given: Item): Promise<[ObjectResult, Wanted?]> {
    const { order, destination } = this.job;
    const { type } = given;
    const { namespace } = given.wanted.metadata;
    const existing = await destination.existing(type, given.wanted.metadata);
    if (existing) return [await this.meet(given, existing), existing];
    const isGiven = order.drill && isTerm(type);
    if (!isGiven && !(await destination.may('create', type, namespace))) return [beyondEdit(type)];
    if (this.statusOf(given) && !(await destination.may('patch', type, namespace, 'status')))
      throw new RetryableError(
        'it is held back, since the role edit may not write its status. Ask the platform team to restore it',
        0,
      );
    if (isSameType(type, claims)) await this.claims.check(given);
    await this.requireData(given);
    const item = { ...given, wanted: await this.postgres.withItsData(given) };
    if (order.dryRun) return [{ result: 'create' }, item.wanted];

    try {
      const created = await this.create(item);
      return [await this.complete(item, created), created];
    } catch (error) {
      // Some refusals come before the server has looked whether the name is taken.
      const found =
        error instanceof RetryableError
          ? undefined
          : await destination.get(type, item.wanted.metadata).catch(() => undefined);
      if (!found || (destination.isOwnWork(found) && !isConflict(error))) throw error;
      return [await this.meet(item, found), found];
    }
  }

  private statusOf({ type, original, hasOrdinaryStatus }: Item): object | undefined {
    return hasOrdinaryStatus ? undefined : this.statuses.toRestore(type, original);
  }

  private async create(item: Item): Promise<AnyObject> {
    const { order, destination } = this.job;
    const { type, original } = item;
    await awaitBackends(type, item.wanted, this.job);
    const provided = isSameType(type, claims) ? await this.claims.provide(original, item.wanted) : item.wanted;
    const manifest = this.statusOf(item) ? this.statuses.paused(type, provided) : provided;
    const ownerReferences = await this.ownersOf(item);
    const managedFields = destination.signatureFor(type);
    const wanted = { ...manifest, metadata: { ...manifest.metadata, ownerReferences, managedFields } };

    const kube = order.drill && isTerm(type) ? destination.platform : destination.kube;
    const send = (object: Wanted) =>
      kube.create(type as ResourceType<AnyObject>, object, { isDryRun: order.drill && !isCreatedInDrill(type) });
    if (!isSameType(type, services)) return send(wanted);
    // Its address and its ports may have been given to another since.
    const orElse = (object: Wanted) => (error: unknown) =>
      isInvalid(error) ? send(object) : Promise.reject(error as Error);
    return send(wanted)
      .catch(orElse(withoutAddress(wanted)))
      .catch(orElse(withoutNodePorts(withoutAddress(wanted))));
  }

  private ownersOf({ original, wanted, tier }: Item): Promise<OwnerReference[]> {
    const { order, destination } = this.job;
    return destination.relinked(
      order.drill ? [] : (original.metadata.ownerReferences ?? []),
      wanted.metadata.namespace,
      tier,
    );
  }

  /** Gives what it has created its owners and its status, and its fields back to those who had applied them. */
  private async complete(item: Item, created: AnyObject): Promise<ObjectResult> {
    const { order, destination } = this.job;
    const { type, original, wanted, tier } = item;
    const loss = firstLoss(wanted, created)?.join('.');
    if (order.drill)
      return loss
        ? { result: 'fail', remark: `it came back with another ${loss}` }
        : { result: 'create', remark: isCreatedInDrill(type) ? undefined : 'as a dry run' };

    const owners = await this.ownersOf(item);
    const lost = original.metadata.ownerReferences?.find(
      ({ kind, name }) => !owners.some((each) => each.kind === kind && each.name === name),
    );
    if (lost && tier < tierNamed('relinking'))
      throw new RetryableError('its owner is still to come', Infinity, tierNamed('relinking'));

    const present = created.metadata.ownerReferences ?? [];
    const missing = owners.filter(({ uid }) => !present.some((each) => each.uid === uid));
    if (missing.length > 0)
      await destination.kube.patch(type, created.metadata, { metadata: { ownerReferences: [...present, ...missing] } });
    // Otherwise a field that leaves Git after the restore would never leave the object.
    const managedFields = original.metadata.managedFields?.filter(({ subresource }) => !subresource);
    const status = this.statusOf(item);
    if (status) await this.statuses.restore(type, status, wanted, created);
    if (managedFields?.some(({ operation }) => operation === 'Apply'))
      await destination.mergeInto(type, created, { metadata: { managedFields } });
    const holders = holdersOfSync(type, original);
    const remarks = [
      holders && `its sync is off, as the run ${holders.join(', ')} had left it. Turn it on once Git has the fix`,
      loss && `it came back with another ${loss}`,
      lost && `its owner ${lost.kind} ${lost.name} is not there`,
    ];
    return { result: 'create', remark: remarks.filter(Boolean).join('; ') || undefined, isWarning: holders && true };
  }

  private async meet(item: Item, existing: AnyObject): Promise<ObjectResult> {
    const { order, destination } = this.job;
    if (existing.metadata.deletionTimestamp) {
      if (order.dryRun) return { result: 'conflict', remark: 'it is being deleted' };
      throw new RetryableError('another of its name is still being deleted');
    }
    if (destination.isOwnWork(existing)) return this.complete(item, existing);
    await passOn(item, existing, this.job);
    const objectResult = await reconcileExisting(item, existing, this.job);
    return item.hasOrdinaryStatus || item.isOnlyNeeded
      ? objectResult
      : this.statuses.resultFor(item, existing, objectResult);
  }

  /** A StatefulSet or an operator would make itself an empty claim, start on that, and keep a second restore out. */
  private async requireData({ type, original }: Item): Promise<void> {
    const { targets, destination } = this.job;
    if (this.lostStores.length === 0 || !mayCarryData(type)) return;
    for (const store of await this.selection.storesOf(original)) {
      const name = { namespace: targets.get(store.namespace ?? ''), name: store.name };
      const line = this.lostStores.find(
        (each) =>
          each.namespace === name.namespace && each.name === name.name && each.resource === resourceNameOf(store.type),
      );
      if (line && !(await destination.get(store.type, name)))
        throw new RetryableError(`it is held back, since it would start without the data of ${store.name}`, 0);
    }
  }
}
