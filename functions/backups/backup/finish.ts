import { describeRefusal, isFinalRefusal } from '../../../shared/aws/errors.js';
import { FILES } from '../../../shared/backups/layout.js';
import { type BackupManifest, identitySchema, type Snapshot, titleOfSource } from '../../../shared/backups/manifest.js';
import type { BackupFolder } from '../../../shared/backups/repository.js';
import type { Work } from '../../../shared/engine/work.js';
import { crds, namespaces } from '../../../shared/kube/builtins.js';
import type { ResourceType } from '../../../shared/kube/objects.js';
import { after, timestamp } from '../../../shared/time/clock.js';
import { counted } from '../../../shared/words.js';
import { discardChore, discardIdOf } from '../chores.js';
import { firstLines, firstOf } from '../outcome.js';
import type { Site } from '../ports.js';
import type { Draft } from './archive.js';
import { isOpen, type Standing, standingsOf } from './standing.js';
import { type BackupMemo, type BackupSituation, type Inventory, READ_LAG } from './state.js';
import { isUploadLost, Upload } from './upload.js';

export function outcomeOf(manifest: BackupManifest, folder: BackupFolder): NonNullable<BackupMemo['outcome']> {
  const { id, phase, reason, objects, snapshots, problems, warnings, leftOut } = manifest;
  const message = [
    `It has ${counted(objects, 'object')} and ${counted(snapshots.length, 'snapshot')}.`,
    ...(problems.length > 0 ? [firstOf(problems)] : []),
    ...(leftOut.length > 0 ? [`The role edit may not read its ${leftOut.slice(0, 5).join(', ')}.`] : []),
    ...(warnings.length > 0 ? [`The status has ${counted(warnings.length, 'warning')}.`] : []),
  ];
  return {
    ...{ id, phase, reason, objects, message: message.join(' ') },
    startTimestamp: manifest.startedAt,
    completionTimestamp: manifest.finishedAt,
    expiration: manifest.expiresAt,
    location: folder.store.urlOf(folder.archiveKey),
    snapshots: firstLines(snapshots.map((snapshot) => `${titleOfSource(snapshot)}: ${snapshot.id}`)),
    problems: firstLines(problems),
    warnings: firstLines(warnings),
    leftOut: firstLines(leftOut),
  };
}

const readyAmong = (standings: Standing[]): Snapshot[] =>
  standings.flatMap((each) => {
    const { sort, name, claim, details } = each.shot;
    return each.state === 'ready' ? { sort, name, claim, details, id: each.found.id } : [];
  });

const isAlongside = ({ kind }: ResourceType): boolean => kind === namespaces.kind || kind === crds.kind;

function manifestOf(situation: BackupSituation, inventory: Inventory, draft: Draft, upload: Upload): BackupManifest {
  const { resource, memo = {}, now } = situation;
  const { snapshots, copies } = standingsOf(situation);
  const all = [...snapshots, ...copies];
  const isEmpty = resource.spec.labelSelector && upload.chunks.every(({ type }) => !type || isAlongside(type));
  // The first that has any gives the reason. A schedule tries again after all but the last.
  const problems = Object.entries({
    TimedOut: all
      .filter(isOpen)
      .map(({ shot }) => `The snapshot of the ${titleOfSource(shot)} was not done by the timeout.`),
    HookFailed: memo.hooks?.problems ?? [],
    SnapshotFailed: all.flatMap((each) => (each.state === 'failed' ? each.problem : [])),
    ListFailed: draft.problems,
    Incomplete: [...inventory.problems, ...(isEmpty ? ['The labelSelector selects nothing.'] : [])],
  }).filter(([, lines]) => lines.length > 0);
  return {
    ...identitySchema.parse(inventory),
    phase: problems.length > 0 ? 'PartiallyFailed' : 'Completed',
    reason: problems[0]?.[0] ?? 'Completed',
    finishedAt: timestamp(now),
    namespaces: inventory.namespaces,
    snapshotVolumes: resource.spec.snapshotVolumes !== false,
    objects: memo.draft?.objects ?? 0,
    size: upload.size,
    chunks: upload.chunks,
    snapshots: readyAmong(snapshots),
    problems: problems.flatMap(([, lines]) => lines),
    warnings: [...inventory.warnings, ...(draft.warnings ?? []), ...(memo.hooks?.warnings ?? [])],
    leftOut: draft.leftOut.toSorted(),
  };
}

/** Gives the manifest for the first Region, which says so if the copy could not be made. */
async function copyTo(
  site: Site,
  manifest: BackupManifest,
  inventory: Inventory,
  folder: BackupFolder,
  situation: BackupSituation,
) {
  const copy = site.repository.folderOf(manifest);
  try {
    await copy.write(FILES.inventory, { ...inventory, isCopied: false });
    await copy.store.copyFrom(folder.store, folder.archiveKey);
    await copy.write(FILES.manifest, { ...manifest, snapshots: readyAmong(standingsOf(situation).copies) });
    return manifest;
  } catch (error) {
    if (!isFinalRefusal(error, 'RequestTimeout')) throw error;
    const problems = [...manifest.problems, `It is not copied to ${site.region}: ${describeRefusal(error)}`];
    return { ...manifest, phase: 'PartiallyFailed' as const, reason: 'CopyFailed', problems };
  }
}

/** Closes the archive and writes the manifest. Each part can be repeated. */
export async function finish(
  situation: BackupSituation,
  inventory: Inventory,
  folder: BackupFolder,
  copies: Site | undefined,
  work: Work<BackupMemo>,
): Promise<void> {
  const { memo = {} } = situation;
  const files = await folder.files();
  let manifest = files.has(FILES.manifest) ? await folder.manifest() : undefined;
  if (!manifest) {
    if (files.has(FILES.discarding)) return abandon(situation, inventory, folder, work);
    const draft = memo.draft && (await folder.read<Draft>(memo.draft.file));
    const upload = new Upload(folder, draft?.upload);
    // A multipart upload can be completed only once.
    const isStored = draft?.upload?.uploadId && files.get(folder.archiveName)?.size === upload.size;
    try {
      if (draft && !isStored) await upload.complete();
    } catch (error) {
      if (!isUploadLost(error)) throw error;
      return work.remember({ ...memo, draft: undefined });
    }
    if (!draft) return work.remember({ ...memo, draft: undefined });

    manifest = manifestOf(situation, inventory, draft, upload);
    if (inventory.isCopied && copies) manifest = await copyTo(copies, manifest, inventory, folder, situation);
    if (!(await folder.writeOnce(FILES.manifest, manifest))) manifest = (await folder.manifest()) ?? manifest;
  }
  await settle(manifest, folder, files.keys(), work);
}

async function settle(
  manifest: BackupManifest,
  folder: BackupFolder,
  files: Iterable<string>,
  work: Work<BackupMemo>,
): Promise<void> {
  const { expiresAt } = manifest;
  const expiry =
    expiresAt && discardChore({ ...manifest, occasion: 'expired' }, new Date(expiresAt), 'Its ttl had ended.');
  await Promise.all([
    expiry && work.chores.put(expiry),
    work.chores.drop(discardIdOf({ ...manifest, occasion: 'abandoned' })),
    folder.removeWork(files),
  ]);
  await work.remember({ outcome: outcomeOf(manifest, folder) });
}

export async function abandon(
  { memo = {}, deleting, now }: BackupSituation,
  origin: Pick<Inventory, 'cluster' | 'namespace' | 'name'>,
  folder: BackupFolder,
  work: Work<BackupMemo>,
): Promise<void> {
  const { id, startedAt, deadline } = memo.begun ?? {};
  const manifest = await folder.manifest();
  // It had finished, and only the memo was lost.
  if (manifest && manifest.id === id) return settle(manifest, folder, (await folder.files()).keys(), work);

  const message = deleting
    ? 'It was deleted before it had finished.'
    : `It had not finished by its timeout, at ${deadline}.`;
  await work.chores.put(discardChore({ ...origin, id, occasion: 'abandoned' }, after(now, READ_LAG), message));
  const outcome = {
    phase: 'Failed' as const,
    reason: 'TimedOut',
    message: `${message} What it had made is discarded.`,
  };
  const problems = firstLines(memo.hooks?.problems ?? []);
  await work.remember({
    outcome: { ...outcome, problems, startTimestamp: startedAt, completionTimestamp: timestamp(now) },
  });
}
