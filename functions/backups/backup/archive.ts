import type { BackupFolder } from '../../../shared/backups/repository.js';
import { drainConcurrently, unique } from '../../../shared/collections.js';
import type { Writers } from '../../../shared/engine/reconciler.js';
import type { Work } from '../../../shared/engine/work.js';
import { messageOf } from '../../../shared/errors.js';
import { type Claim, claims, crds, namespaces, volumes } from '../../../shared/kube/builtins.js';
import { isSameType, resourceNameOf, type ServedType } from '../../../shared/kube/discovery.js';
import { isForbidden, isNotFound, isThrottled, KubeError } from '../../../shared/kube/errors.js';
import { apiGroupOf, type KubeObject } from '../../../shared/kube/objects.js';
import { isPlatform } from '../../../shared/ownership.js';
import { sum } from '../../../shared/statistics.js';
import { excludesType, includesClusterResources, includesObject, includesType } from '../filters.js';
import { DRILL_LABEL, PLATFORM_USER, userOf } from '../names.js';
import { closingMember, memberOf, openingMember } from '../tar.js';
import { asWhenBegun } from './binding.js';
import { isExcluded, scopesOf } from './inventory.js';
import type { Template } from './kind.js';
import { type Listing, nextPage } from './listing.js';
import type { BackupMemo, Inventory } from './state.js';
import { isUploadLost, Upload, type UploadState } from './upload.js';

const LISTS_AT_ONCE = 4;
/** A kind that cannot be listed, as when its conversion webhook is down, must not cost the rest. */
const FAILURES_TO_GIVE_UP = 4;

/** An archive that is being written. */
export interface Draft {
  listings: Listing[];
  upload?: UploadState;
  problems: string[];
  warnings?: string[];
  leftOut: string[];
}

/** Lists objects and writes them to the archive, for one slice of time. */
export class Archiver {
  private readonly hasClusterResources: boolean;

  constructor(
    private readonly spec: Template,
    private readonly inventory: Inventory,
    private readonly folder: BackupFolder,
    private readonly write: Writers,
  ) {
    this.hasClusterResources = isPlatform(inventory) && includesClusterResources(spec);
  }

  async advance(memo: BackupMemo, work: Work<BackupMemo>): Promise<void> {
    const { folder } = this;
    const draft = (memo.draft && (await folder.read<Draft>(memo.draft.file))) ?? this.firstDraft();
    const upload = new Upload(folder, draft.upload);
    if (upload.size === 0) upload.append(await openingMember(this.time));

    let failure: Error | undefined;
    const done = new Set<Listing>();
    const rest = () => draft.listings.filter((listing) => !done.has(listing));
    let hasMoved = false;
    const isOver = () => failure !== undefined || (hasMoved && work.isSliceOver());
    while (rest().length > 0 && !isOver()) {
      await drainConcurrently(rest().values(), LISTS_AT_ONCE, async (listing) => {
        while (!done.has(listing) && !isOver()) {
          if (await this.takePage(listing, draft, upload)) done.add(listing);
          hasMoved = true;
          await upload.flush();
        }
      }).catch((error: Error) => (failure = error));
    }
    if (isUploadLost(failure)) return work.remember({ ...memo, draft: undefined });

    const isWhole = rest().length === 0;
    if (isWhole) upload.append(await closingMember());
    const file = await folder.setAside({ ...draft, listings: rest(), upload: upload.state });
    const objects = sum(upload.chunks.map((chunk) => chunk.objects));
    await work.remember({ ...memo, draft: { file, objects, isWhole } });
    if (failure) throw failure;
  }

  private get time(): Date {
    return new Date(this.inventory.startedAt);
  }

  private firstDraft(): Draft {
    const { spec, inventory } = this;
    const listings = inventory.types.flatMap((type): Listing[] => {
      if (isSameType(type, namespaces)) return [{ type, only: inventory.namespaces }];
      if (type.namespaced)
        return includesType(spec, type) ? scopesOf(inventory.namespaces).map((namespace) => ({ type, namespace })) : [];
      if (this.hasAllOf(type)) return [{ type }];
      return isSameType(type, volumes) && inventory.volumes.length > 0 ? [{ type, only: inventory.volumes }] : [];
    });
    return { listings, problems: [], leftOut: [] };
  }

  private hasAllOf(type: ServedType): boolean {
    return this.hasClusterResources && includesType(this.spec, type);
  }

  /** Says whether the list has ended. */
  private async takePage(listing: Listing, draft: Draft, upload: Upload): Promise<boolean> {
    const { type, only } = listing;
    const kube = this.write.actingAs(only ? PLATFORM_USER : userOf(this.inventory.namespace));
    const page = await nextPage(kube, listing).catch((error: unknown) => this.giveUp(listing, error, draft));
    const listed = page?.objects.filter((object) => this.belongs(object, listing)) ?? [];
    const begun = isSameType(type, claims) ? listed.map((claim) => asWhenBegun(claim as Claim, this.inventory)) : [];
    const objects = begun.length > 0 ? begun.map(({ claim }) => claim) : listed;
    if (objects.length > 0) {
      const member = await memberOf(type, objects, this.time);
      if (!upload.chunks.some((chunk) => chunk.type && isSameType(chunk.type, type)))
        draft.listings.push(...this.definitionOf(type));
      const within = unique(objects.flatMap(({ metadata }) => metadata.namespace ?? []));
      upload.append(member, { type, objects: objects.length, namespaces: within });
      (draft.warnings ??= []).push(...begun.flatMap(({ warning }) => warning ?? []));
    }
    Object.assign(listing, { cursor: page?.cursor, failures: undefined });
    return !page?.cursor;
  }

  private belongs(object: KubeObject, { type, only }: Listing): boolean {
    const { namespace, name, labels } = object.metadata;
    if (only) return only.includes(name);
    if (namespace && !this.inventory.namespaces.includes(namespace)) return false;
    if (isSameType(type, volumes) && this.inventory.volumes.includes(name)) return true;
    const isInUse =
      isSameType(type, claims) && this.inventory.volumes.includes((object as Claim).spec.volumeName ?? '');
    const isOfInterest = isInUse || includesObject(this.spec, object) || isSameType(type, crds);
    return isOfInterest && !isExcluded(object) && (namespace !== undefined || !labels?.[DRILL_LABEL]);
  }

  /** The CRD that a type may have, unless it is coming anyway. */
  private definitionOf(type: ServedType): Listing[] {
    const { spec, inventory } = this;
    const definitions = inventory.types.find((each) => isSameType(each, crds));
    if (!definitions || !apiGroupOf(type).includes('.') || this.hasAllOf(definitions)) return [];
    const isWanted = spec.includeClusterResources !== false && !excludesType(spec, definitions);
    return isWanted ? [{ type: definitions, only: [resourceNameOf(type)] }] : [];
  }

  /** Throws unless the list is to be done without. */
  private async giveUp(listing: Listing, error: unknown, draft: Draft): Promise<undefined> {
    const { type, namespace } = listing;
    if (isNotFound(error)) return; // its CRD has gone since the start
    if (isForbidden(error) && !isPlatform(this.inventory) && !listing.only) {
      const pages = this.write.actingAs(PLATFORM_USER).metadataPages(type, { namespace, pageSize: 1 });
      const first = await pages.next().catch(() => undefined);
      if (!first || first.done || first.value.items.length > 0) draft.leftOut.push(resourceNameOf(type));
      return;
    }
    if (!(error instanceof KubeError) || isThrottled(error)) throw error;
    listing.failures = (listing.failures ?? 0) + 1;
    if (listing.failures < FAILURES_TO_GIVE_UP) throw error as Error;
    draft.problems.push(`Not all ${resourceNameOf(type)} are in it: ${messageOf(error)}`);
  }
}
