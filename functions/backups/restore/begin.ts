import { FILES, folderOfRestore, type Origin, pathOfOrigin } from '../../../shared/backups/layout.js';
import { type BackupManifest, DamagedError } from '../../../shared/backups/manifest.js';
import { Folder, type Repository } from '../../../shared/backups/repository.js';
import { unique } from '../../../shared/collections.js';
import { digestOf, shortened } from '../../../shared/digest.js';
import type { Why } from '../../../shared/engine/reconciler.js';
import type { Work } from '../../../shared/engine/work.js';
import type { ClusterEntry } from '../../../shared/lambda/deployment.js';
import { after } from '../../../shared/time/clock.js';
import { DAY } from '../../../shared/time/duration.js';
import { includesNamespace, overreachOf, reachOf, unmatchedIn } from '../filters.js';
import { RESTORED_ID_LENGTH, RESTORED_INFIX } from '../names.js';
import { originOf } from '../origin.js';
import { firstLines, firstOf } from '../outcome.js';
import { pin } from '../pins.js';
import { backupsOfSchedule } from '../schedule/catalog.js';
import { isGood } from '../schedule/retention.js';
import { deadlineOf } from './decide.js';
import { clearingOf } from './drill-clearing.js';
import { orderSchema, type Restore } from './kind.js';
import { type Report, REPORT_FILE } from './report.js';
import type { Begun, RestoreMemo } from './state.js';

/** As long as an approval can hold. */
const LONGEST_WAIT = 7 * DAY;

const lineOf = ({ alias, predecessor }: ClusterEntry): string[] => (predecessor ? [alias, predecessor] : [alias]);

export function refusalOf({ metadata, spec }: Restore, cluster: ClusterEntry): Why | undefined {
  const { from, namespaceMapping, databaseNetwork } = spec;
  return overreachOf(metadata.namespace ?? '', {
    ...{ ...reachOf(spec), namespaceMapping, databaseNetwork },
    'from.namespace': from?.namespace,
    'from.cluster': lineOf(cluster).includes(from?.cluster ?? cluster.alias) ? undefined : from?.cluster,
  });
}

/** What changes nothing may be repeated, so there each object counts apart. */
export const digestOfRestore = ({ spec, metadata }: Restore): string =>
  digestOf([orderSchema.parse(spec), spec.dryRun || spec.drill ? metadata.uid : null]);

export const folderOf = (restore: Restore, origin: Origin, { store }: Repository): Folder =>
  new Folder(store, folderOfRestore(origin, digestOfRestore(restore)));

/** Chooses the backup and pins it, or finds that this very Restore has been run. Gives the first memo. */
export async function begin(
  restore: Restore,
  cluster: ClusterEntry,
  repository: Repository,
  work: Work,
): Promise<RestoreMemo> {
  const origin = originOf(restore, { cluster });
  for (const alias of lineOf(cluster)) {
    const { outcome } =
      (await folderOf(restore, { ...origin, cluster: alias }, repository).read<Report>(REPORT_FILE)) ?? {};
    if (!outcome) continue;
    const message = `It was run at ${outcome.completionTimestamp}, and is not run again. A new restore needs a new name. ${outcome.message}`;
    return { outcome: { ...outcome, message, reason: outcome.phase === 'Completed' ? 'AlreadyRun' : outcome.reason } };
  }

  const found = await findBackup(restore, cluster, repository).catch(damageOf);
  if ('message' in found) return { failure: found };
  const id = digestOf([origin, digestOfRestore(restore), found.id]);
  const begun = plan(id, restore, found, cluster);
  if ('reason' in begun) return { failure: begun };

  const deadline = deadlineOf(restore, work.clock().getTime());
  const folder = repository.folderOf(found);
  await pin(
    folder,
    digestOfRestore(restore),
    after(deadline, restore.spec.existingResourcePolicy === 'update' ? LONGEST_WAIT : 0),
  );
  const files = await folder.files();
  if (files.has(FILES.discarding) || !files.has(FILES.manifest))
    return { begun, failure: { reason: 'BackupNotFound', message: `The backup ${found.name} is being deleted.` } };
  if (restore.spec.drill) await work.chores.put(clearingOf(restore, begun, deadline));
  return { begun };
}

export function damageOf(error: unknown): Why {
  if (!(error instanceof DamagedError)) throw error;
  return {
    reason: 'BackupDamaged',
    message: `The backup is damaged. ${error.message}. Restore another, or this one's copy.`,
  };
}

async function findBackup(
  { metadata, spec }: Restore,
  cluster: ClusterEntry,
  repository: Repository,
): Promise<BackupManifest | Why> {
  const { backupName, scheduleName = '', from } = spec;
  const namespace = from?.namespace ?? metadata.namespace ?? '';
  const clusters = from?.cluster ? [from.cluster] : lineOf(cluster);
  for (const alias of clusters) {
    const place = { cluster: alias, namespace };
    const name =
      backupName ?? (await backupsOfSchedule(repository, { ...place, name: scheduleName })).find(isGood)?.name;
    const manifest = name === undefined ? undefined : await repository.folderOf({ ...place, name }).manifest();
    // It is where it was found, also if someone has moved it there.
    if (manifest) return { ...manifest, ...place, name: name ?? '' };
  }
  const what = backupName ? `no finished backup ${backupName}` : `no good backup of the schedule ${scheduleName}`;
  const message = `The namespace ${namespace} of ${clusters.join(' or ')} has ${what}. "outrigger backup list" shows what there is.`;
  return { reason: 'BackupNotFound', message };
}

function plan(id: string, { spec }: Restore, manifest: BackupManifest, cluster: ClusterEntry): Begun | Why {
  const mapping = new Map(Object.entries(spec.namespaceMapping ?? {}));
  const sources = manifest.namespaces.filter((name) => includesNamespace(spec, name));
  const into = sources.map((name) =>
    spec.drill ? `${shortened(`drill-${name}`, 54)}-${id.slice(0, 8)}` : (mapping.get(name) ?? name),
  );
  // Going on would restore into the original, which is not what was meant.
  const stray = [...mapping.keys()].find((name) => !manifest.namespaces.includes(name));
  if (stray)
    return {
      reason: 'NamespaceNotFound',
      message: `namespaceMapping names ${stray}, and the backup has only ${manifest.namespaces.slice(0, 10).join(', ')}.`,
    };
  if (unique(into).length < into.length)
    return {
      reason: 'InvalidSpec',
      message: 'namespaceMapping leads two namespaces into one. Map or exclude the other too.',
    };

  const types = manifest.chunks.flatMap(({ type }) => type ?? []);
  const problems = unmatchedIn(spec, manifest.namespaces, types, 'the backup');
  if (sources.length === 0 && problems.length > 0)
    return { reason: 'NamespaceNotFound', message: `There is nothing to restore. ${firstOf(problems)}` };

  const zones = manifest.snapshots.flatMap(({ sort, details }) => (sort === 'volume' ? String(details.zone) : []));
  const strayZone = Object.keys(spec.zoneMapping ?? {}).find((zone) => !zones.includes(zone));
  const unmapped = zones.find((zone) => !Object.hasOwn(spec.zoneMapping ?? {}, zone));
  if (strayZone && unmapped)
    return {
      reason: 'InvalidSpec',
      message: `zoneMapping names ${strayZone}, where the backup has no volume, and not ${unmapped}.`,
    };

  // Copies cost money, and nothing here deletes them.
  const isPartial =
    sources.length < manifest.namespaces.length || Boolean(spec.includedResources ?? spec.labelSelector);
  const isLeft = isPartial && spec.restoreDatabases === undefined && manifest.snapshots.length > zones.length;
  const databases = manifest.snapshots
    .filter(({ sort }) => sort !== 'volume' && (spec.restoreDatabases ?? !isPartial))
    .map((snapshot) => {
      const beginning = snapshot.name.slice(0, 30).replace(/-+$/, '');
      return {
        snapshot,
        name: `${beginning}${RESTORED_INFIX}${digestOf([id, snapshot.id]).slice(0, RESTORED_ID_LENGTH)}`,
      };
    });
  const { namespace, name, startedAt } = manifest;
  return {
    ...{ id, databases, problems: firstLines(problems) ?? [] },
    backup: { cluster: manifest.cluster, namespace, name, id: manifest.id, startedAt },
    targets: Object.fromEntries(sources.map((source, index) => [source, into[index] ?? source])),
    runsPods: spec.drill && cluster.strictNetworkPolicy,
    warnings:
      firstLines([
        ...(isLeft
          ? ['Its databases are not restored, since only a part was asked for. restoreDatabases: true has them.']
          : []),
        ...manifest.problems.map((problem) => `The backup ${pathOfOrigin(manifest)} is not whole. ${problem}`),
        ...manifest.leftOut.map((resource) => `The backup has no ${resource}, which the role edit may not read.`),
      ]) ?? [],
  };
}
