import { claims, namespaces, serviceAccounts, services } from '../../../shared/kube/builtins.js';
import { isSameType } from '../../../shared/kube/discovery.js';
import { isConflict, isInvalid } from '../../../shared/kube/errors.js';
import { mergePatch } from '../../../shared/kube/merge-patch.js';
import {
  controllerOf,
  type ObjectName,
  type OwnerReference,
  pathOf,
  type ResourceType,
} from '../../../shared/kube/objects.js';
import { usesClaim } from '../claim-use.js';
import { awaitBackends } from './backends.js';
import { Claims } from './claims.js';
import { cleaned, withoutAddress, withoutNodePorts } from './clean.js';
import { essenceOf, firstDifference, firstLoss } from './compare.js';
import { forDrill, isCreatedInDrill, isTerm, whyLeftOutOfDrill } from './drill.js';
import type { Job } from './job.js';
import { ReplicaSets } from './replica-sets.js';
import type { Verdict } from './report.js';
import { Scratch } from './scratch.js';
import { Setback } from './setbacks.js';
import type { AnyObject, Wanted } from './shapes.js';
import { REMADE, whySkipped } from './skips.js';
import { tierNamed } from './tiers.js';

const BEYOND_EDIT: Verdict = { result: 'leftOut', remark: 'the role edit may not write it' };

/** One object on its way. */
interface Item {
  type: ResourceType;
  original: AnyObject;
  wanted: Wanted;
  /** The tier that is being restored. */
  tier: number;
}

/** Restores single objects. Each can be tried any number of times. */
export class Placer {
  private readonly claims: Claims;
  private readonly replicaSets: ReplicaSets;
  private readonly scratch: Scratch;

  constructor(
    private readonly job: Job,
    /** Those that have failed so far. */
    private readonly lostClaims: () => ObjectName[],
  ) {
    [this.claims, this.replicaSets, this.scratch] = [new Claims(job), new ReplicaSets(job), new Scratch(job)];
  }

  async place(type: ResourceType, original: AnyObject, tier: number): Promise<Verdict> {
    const { order, targets, begun } = this.job;
    if (order.drill && isTerm(type)) {
      const verdict = await this.scratch.place(type, original);
      if (verdict) return verdict;
    }
    const skip = whySkipped(type, original);
    if (skip) return { result: 'skip', remark: skip };
    const unsafe = order.drill && whyLeftOutOfDrill(type, original);
    if (unsafe) return { result: 'leftOut', remark: unsafe };

    const plain = cleaned(type, original, targets);
    if (type.kind === 'ReplicaSet') {
      if (await this.replicaSets.isLeftToController(original, plain)) return { result: 'skip', remark: REMADE };
      await this.replicaSets.awaitStable(original, tier);
    }
    const item = { type, original, tier, wanted: order.drill ? forDrill(type, plain, begun) : plain };
    const [verdict, actual] = await this.put(item);
    return isSameType(type, claims) ? this.claims.verdictOn(original, verdict, actual) : verdict;
  }

  private async put(item: Item): Promise<[Verdict, AnyObject?]> {
    const { order, destination } = this.job;
    const { type, wanted } = item;
    const existing = await destination.existing(type, wanted.metadata);
    if (existing) return [await this.meet(item, existing), existing];
    const isGiven = order.drill && isTerm(type);
    if (!isGiven && !(await destination.may('create', type, wanted.metadata.namespace))) return [BEYOND_EDIT];
    if (isSameType(type, claims)) await this.claims.check(item.original);
    if (type.kind === 'StatefulSet') await this.awaitData(wanted);
    if (order.dryRun) return [{ result: 'create' }];

    try {
      const created = await this.create(item);
      return [await this.complete(item, created), created];
    } catch (error) {
      // Some refusals come before the server has looked whether the name is taken.
      const found =
        error instanceof Setback ? undefined : await destination.get(type, wanted.metadata).catch(() => undefined);
      if (!found || (destination.isOwnWork(found) && !isConflict(error))) throw error;
      return [await this.meet(item, found), found];
    }
  }

  private async create(item: Item): Promise<AnyObject> {
    const { order, destination } = this.job;
    const { type, original } = item;
    await awaitBackends(type, item.wanted, this.job);
    const provided = isSameType(type, claims) ? await this.claims.provide(original, item.wanted) : item.wanted;
    const ownerReferences = await this.ownersOf(item);
    const managedFields = destination.signatureFor(type);
    const wanted = { ...provided, metadata: { ...provided.metadata, ownerReferences, managedFields } };

    const kube = order.drill && isTerm(type) ? destination.platform : destination.kube;
    const send = (manifest: Wanted) =>
      kube.create(type as ResourceType<AnyObject>, manifest, { isDryRun: order.drill && !isCreatedInDrill(type) });
    if (!isSameType(type, services)) return send(wanted);
    // Its address and its ports may have been given to another since.
    const orElse = (manifest: Wanted) => (error: unknown) =>
      isInvalid(error) ? send(manifest) : Promise.reject(error as Error);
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

  /** Gives what it has created its owners, and its fields back to those who had applied them. */
  private async complete(item: Item, created: AnyObject): Promise<Verdict> {
    const { order, destination } = this.job;
    const { type, original, wanted, tier } = item;
    const loss = firstLoss(wanted, { ...created, status: undefined })?.join('.');
    if (order.drill)
      return loss
        ? { result: 'fail', remark: `it came back with another ${loss}` }
        : { result: 'create', remark: isCreatedInDrill(type) ? undefined : 'as a dry run' };

    const owners = await this.ownersOf(item);
    const lost = original.metadata.ownerReferences?.find(
      ({ kind, name }) => !owners.some((each) => each.kind === kind && each.name === name),
    );
    if (lost && tier < tierNamed('relinking'))
      throw new Setback('its owner is still to come', Infinity, tierNamed('relinking'));

    const present = created.metadata.ownerReferences ?? [];
    const missing = owners.filter(({ uid }) => !present.some((each) => each.uid === uid));
    if (missing.length > 0)
      await destination.kube.patch(type, created.metadata, { metadata: { ownerReferences: [...present, ...missing] } });
    // Otherwise a field that leaves Git after the restore would never leave the object.
    const managedFields = original.metadata.managedFields?.filter(({ subresource }) => !subresource);
    if (managedFields?.some(({ operation }) => operation === 'Apply')) {
      const headers = { 'content-type': 'application/merge-patch+json' };
      const body = { metadata: { uid: created.metadata.uid, managedFields } };
      await destination.kube.request({ method: 'PATCH', path: pathOf(type, created.metadata), headers, body });
    }
    const remarks = [
      loss && `it came back with another ${loss}`,
      lost && `its owner ${lost.kind} ${lost.name} is not there`,
    ];
    return { result: 'create', remark: remarks.filter(Boolean).join('; ') || undefined };
  }

  private async meet(item: Item, existing: AnyObject): Promise<Verdict> {
    const { order, destination, targets } = this.job;
    const { type, original, wanted } = item;
    if (destination.isOwnWork(existing) && !existing.metadata.deletionTimestamp) return this.complete(item, existing);
    if (existing.metadata.deletionTimestamp) {
      if (order.dryRun) return { result: 'conflict', remark: 'it is being deleted' };
      throw new Setback('another of its name is still being deleted');
    }

    const [present, desired] = [essenceOf(cleaned(type, existing, new Map())), essenceOf(wanted)];
    const difference = firstDifference(present, desired)?.join('.');
    if (!difference) return { result: 'skip', remark: 'it is there, and the same' };
    if (
      controllerOf(existing) &&
      controllerOf(original) &&
      type.apiVersion === 'apps/v1' &&
      type.kind !== 'StatefulSet' &&
      type.kind !== 'Deployment'
    )
      return { result: 'skip', remark: 'its controller has made it anew' };

    // The cluster makes this one with each namespace, and is always first.
    const isBlank =
      isSameType(type, serviceAccounts) &&
      wanted.metadata.name === 'default' &&
      !existing.metadata.managedFields?.length;
    // A copy must not turn what the whole cluster shares towards itself.
    const isShared =
      !type.namespaced && !isSameType(type, namespaces) && [...targets].some(([from, to]) => from !== to);
    if (!isBlank && (order.existingResourcePolicy !== 'update' || isShared))
      return { result: 'conflict', remark: `it differs in ${difference}` };
    if (!(await destination.may('patch', type, wanted.metadata.namespace))) return BEYOND_EDIT;
    if (!order.dryRun)
      await destination.updater.patch(type, existing.metadata, mergePatch(present, desired) as Record<string, unknown>);
    return isBlank ? { result: 'create' } : { result: 'update', remark: `it differed in ${difference}` };
  }

  /** It would make itself an empty claim, start on that, and keep a second restore out. */
  private async awaitData(statefulSet: Wanted): Promise<void> {
    for (const claim of this.lostClaims().filter((each) => usesClaim(statefulSet, each)))
      if (!(await this.job.destination.get(claims, claim)))
        throw new Setback(`it is held back, since it would start without the data of ${claim.name}`, 0);
  }
}
