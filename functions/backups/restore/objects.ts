import type { Chunk } from '../../../shared/backups/manifest.js';
import { drainConcurrently } from '../../../shared/collections.js';
import type { Work } from '../../../shared/engine/work.js';
import { claims, crds, namespaces } from '../../../shared/kube/builtins.js';
import { isSameType, resourceNameOf, type ServedType } from '../../../shared/kube/discovery.js';
import { isPlatform } from '../../../shared/ownership.js';
import { SECOND } from '../../../shared/time/duration.js';
import { CLAIM_USERS, usesClaim } from '../claim-use.js';
import { excludesType, includesClusterResources, includesObject, includesType } from '../filters.js';
import type { Census } from './destination.js';
import { isTerm } from './drill.js';
import type { Job } from './job.js';
import { Placer } from './placer.js';
import type { Line } from './report.js';
import { judgeError, Setback } from './setbacks.js';
import type { AnyObject } from './shapes.js';
import { isNeverRestored } from './skips.js';
import { TIER_COUNT, tierOf } from './tiers.js';

const AT_ONCE = 8;

/** An object's chunk in the manifest, and its place in that. */
interface Position {
  chunk: number;
  index: number;
}

interface Deferred extends Position {
  tier: number;
  /** When to try again, and when it was first tried in this tier. */
  at: number;
  since?: number;
  why: string;
}

export interface Progress {
  tier: number;
  /** The next of this tier's objects that has not been tried. */
  next: Position;
  deferred: Deferred[];
  census: Census;
  lines: Line[];
}

export const noProgress = (): Progress => ({
  tier: 0,
  next: { chunk: 0, index: 0 },
  deferred: [],
  census: {},
  lines: [],
});

type Entry = Position & { type: ServedType; object: AnyObject; since?: number };

/** Takes the archive's objects through the tiers, for one slice of time. */
export class ObjectRestorer {
  private readonly placer: Placer;
  private hasMoved = false;
  private claimUsers?: AnyObject[];
  private opened?: { chunk: number; objects: AnyObject[] };

  constructor(
    private readonly job: Job,
    private readonly progress: Progress,
    private readonly work: Work,
  ) {
    this.placer = new Placer(job, () =>
      progress.lines.filter(({ result, resource }) => result === 'fail' && resource === claims.plural),
    );
  }

  /** Gives what it has to wait for, if anything. */
  async advance(): Promise<'done' | 'more' | { until: number; why: string }> {
    const { progress, work } = this;
    while (progress.tier < TIER_COUNT) {
      await drainConcurrently(this.entries(), AT_ONCE, (entry) => this.attempt(entry));
      if (this.isOver()) return 'more';
      const [first] = progress.deferred.filter(({ tier }) => tier <= progress.tier).sort((a, b) => a.at - b.at);
      if (first && first.at > work.clock().getTime()) return { until: first.at, why: first.why };
      if (!first) Object.assign(progress, { tier: progress.tier + 1, next: { chunk: 0, index: 0 } });
    }
    return 'done';
  }

  private isOver(): boolean {
    return this.hasMoved && this.work.isSliceOver();
  }

  /** This tier's objects that have not been tried, and then those that are due again. */
  private async *entries(): AsyncGenerator<Entry> {
    const { progress, job } = this;
    const { chunks } = job.archive.manifest;
    for (; progress.next.chunk < chunks.length; progress.next = { chunk: progress.next.chunk + 1, index: 0 }) {
      const chunk = chunks[progress.next.chunk];
      if (!chunk?.type || tierOf(chunk.type, job.order.drill) !== progress.tier || !this.wantsAnyOf(chunk, chunk.type))
        continue;
      const objects = await this.open(progress.next.chunk);
      for (const object of objects.slice(progress.next.index)) {
        if (this.isOver()) return;
        const entry = { ...progress.next, type: chunk.type, object: object };
        progress.next.index += 1;
        if (this.wants(chunk.type, entry.object) || (await this.isUsedBySelected(chunk.type, entry.object)))
          yield entry;
      }
    }

    const isDue = ({ tier, at }: Deferred) => tier <= progress.tier && at <= this.work.clock().getTime();
    const due = progress.deferred.filter(isDue).sort((a, b) => b.chunk - a.chunk);
    progress.deferred = progress.deferred.filter((each) => !isDue(each));
    while (!this.isOver()) {
      const next = due.pop();
      const type = next && chunks[next.chunk]?.type;
      const object = next && (await this.open(next.chunk))[next.index];
      if (!next || !type || !object) break;
      yield { ...next, type, object };
    }
    progress.deferred = [...progress.deferred, ...due];
  }

  private async open(index: number): Promise<AnyObject[]> {
    const { archive } = this.job;
    const chunk = archive.manifest.chunks[index];
    if (chunk && this.opened?.chunk !== index)
      this.opened = { chunk: index, objects: (await archive.objectsIn(chunk)) as AnyObject[] };
    return this.opened?.objects ?? [];
  }

  private wantsAnyOf(chunk: Chunk, type: ServedType): boolean {
    const { order, origin, targets } = this.job;
    if (isNeverRestored(type)) return false;
    const isIncluded = includesType(order, type) || (order.drill === true && isTerm(type));
    if (type.namespaced) return isIncluded && chunk.namespaces.some((name) => targets.has(name));
    if (order.drill || !isPlatform(origin)) return order.drill === true && isSameType(type, namespaces);
    if (isSameType(type, namespaces)) return true;
    if (isSameType(type, crds)) return order.includeClusterResources !== false && !excludesType(order, type);
    return includesClusterResources(order) && includesType(order, type);
  }

  private wants(type: ServedType, object: AnyObject): boolean {
    const { order, targets, archive } = this.job;
    const { namespace, name } = object.metadata;
    if (isSameType(type, namespaces)) return targets.has(name);
    if (order.drill && isTerm(type)) return targets.has(namespace ?? '');
    const isNeeded = (chunk: Chunk) =>
      chunk.type && resourceNameOf(chunk.type) === name && this.wantsAnyOf(chunk, chunk.type);
    if (isSameType(type, crds) && archive.manifest.chunks.some(isNeeded)) return true;
    return (
      includesObject(order, object) &&
      (namespace ? targets.has(namespace) : includesClusterResources(order) && includesType(order, type))
    );
  }

  private async isUsedBySelected(type: ServedType, { metadata }: AnyObject): Promise<boolean> {
    const { order, targets, archive } = this.job;
    if (!order.labelSelector || !isSameType(type, claims) || !targets.has(metadata.namespace ?? '')) return false;
    if (!this.claimUsers) {
      const selected: AnyObject[] = [];
      for (const each of CLAIM_USERS)
        for await (const user of archive.allOf(each)) if (includesObject(order, user)) selected.push(user);
      this.claimUsers = selected;
    }
    return this.claimUsers.some((user) => usesClaim(user, metadata));
  }

  private async attempt({ type, object, since, ...position }: Entry): Promise<void> {
    const { progress, job, work } = this;
    let verdict = await this.placer
      .place(type, object, progress.tier)
      .catch((error: unknown) => judgeError(error, object));
    this.hasMoved = true;
    const { namespace, name } = object.metadata;
    const line = { resource: resourceNameOf(type), namespace: namespace && job.targets.get(namespace), name };
    if (isSameType(type, namespaces)) line.name = job.targets.get(name) ?? name;

    if (verdict instanceof Setback) {
      const { tier, patience, message } = verdict;
      const now = work.clock().getTime();
      const waited = now - (since ?? now);
      const { chunk, index } = position;
      const deferred = { chunk, index, why: `It waits with ${line.resource} ${line.name}: ${message}.` };
      if (tier > progress.tier) return void progress.deferred.push({ ...deferred, tier, at: now });
      const at = now + Math.min(Math.max(SECOND, waited / 2), 30 * SECOND);
      if (waited < patience)
        return void progress.deferred.push({ ...deferred, tier: progress.tier, at, since: since ?? now });
      verdict = { result: 'fail', remark: message };
    }
    progress.lines.push({ ...verdict, ...line });
  }
}
