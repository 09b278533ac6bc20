import type { Reader, Writers } from '../../../shared/engine/clients.js';
import type { PlanCheck } from '../../../shared/engine/plans/plan.js';
import { defineReconciler, type Reconciler } from '../../../shared/engine/reconciler.js';
import type { Work } from '../../../shared/engine/work.js';
import type { ObjectName } from '../../../shared/kube/objects.js';
import { ownerOf } from '../../../shared/ownership.js';
import { PLATFORM_USER, userOf } from '../names.js';
import { originOf } from '../origin.js';
import { hasEnded } from '../outcome.js';
import type { Ports } from '../ports.js';
import { Archive } from './archive.js';
import { awaitedAmong, notReadyAmong } from './awaited.js';
import { begin, damageOf, folderOf, refusalOf } from './begin.js';
import { inspectCopies, restoreDatabases } from './databases.js';
import { decideRestore } from './decide.js';
import { Destination } from './destination.js';
import { unreadyIn } from './drill.js';
import { finish } from './finish.js';
import { type Restore, restores } from './kind.js';
import { noProgress, ObjectRestorer, type Progress } from './objects.js';
import { countsOf } from './report.js';
import type { Begun, RestoreMemo, RestoreObservation } from './state.js';

const restoreEnds: PlanCheck<ObjectName> = {
  async run({ args }, read) {
    const { status } = (await read.getUntracked(restores, args)) ?? {};
    if (!hasEnded(status?.phase))
      return { outcome: 'pending', message: 'It is under way.', progress: JSON.stringify(status?.counts) };
    return { outcome: 'pass', message: `The restore ended as ${status?.phase}.` };
  },
};

export function restoreReconciler({ home }: Ports): Reconciler {
  const { repository, drivers } = home;
  const ownFolder = (restore: Restore, write: Writers) => folderOf(restore, originOf(restore, write), repository);

  async function observe(
    restore: Restore,
    read: Reader,
    { begun, verified, progress, outcome }: RestoreMemo = {},
  ): Promise<RestoreObservation> {
    const nothing = { databases: {}, unready: [], notReady: [] };
    if (!begun || !verified?.isWhole)
      return { ...nothing, refusal: begun || outcome ? undefined : refusalOf(restore, read.cluster) };
    const user = userOf(restore.metadata.namespace ?? '');
    return {
      databases: await inspectCopies(restore.spec, begun, drivers),
      unready: restore.spec.drill && progress?.doneAt ? await unreadyIn(begun, read.readingAs(user)) : [],
      notReady: await notReadyAmong(progress?.awaited ?? [], read.readingAs(PLATFORM_USER), drivers),
    };
  }

  /** Remembers what `use` gives, or that the archive is damaged. */
  async function withArchive(
    memo: RestoreMemo = {},
    work: Work<RestoreMemo>,
    use: (archive: Archive, begun: Begun) => Promise<RestoreMemo>,
  ) {
    const { begun } = memo;
    if (!begun) throw new Error('The restore has not begun');
    const changes = await Archive.open(repository.folderOf(begun.backup), begun.backup.id)
      .then((archive) => use(archive, begun))
      .catch((error: unknown) => ({ failure: damageOf(error) }));
    await work.remember({ ...memo, ...changes });
  }

  return defineReconciler({
    kind: restores,
    observe,
    decide: decideRestore,
    needsCleanUp: ({ status }) => !hasEnded(status?.phase),
    registry: { actions: {}, checks: { restoreEnds } },
    actions: {
      async beginRestore(_, { resource }, write, work) {
        await work.remember(await begin(resource, write, home, work));
      },
      verifyArchive: (_, { memo }, __, work) =>
        withArchive(memo, work, async (archive) => {
          const { chunks: all } = archive.manifest;
          let chunks = memo?.verified?.chunks ?? 0;
          for (const chunk of all.slice(chunks)) {
            await archive.bytesOf(chunk);
            chunks += 1;
            if (work.isSliceOver()) break;
          }
          return { verified: { chunks, isWhole: chunks === all.length } };
        }),
      restoreDatabases: (_, input, write, work) =>
        restoreDatabases(input, ownerOf({ ...originOf(input.resource, write), cluster: write.cluster }), drivers, work),
      async restoreObjects(_, { resource, memo }, write, work) {
        let counts;
        await withArchive(memo, work, async (archive, begun) => {
          const [folder, origin] = [ownFolder(resource, write), originOf(resource, write)];
          const progress = (memo?.progress && (await folder.read<Progress>(memo.progress.file))) ?? noProgress();
          const destination = new Destination(write, userOf(origin.namespace), begun.id, progress.census);
          const targets = new Map(Object.entries(begun.targets));
          const job = {
            order: resource.spec,
            cluster: write.cluster,
            drivers,
            origin,
            begun,
            targets,
            archive,
            destination,
          };
          const state = await new ObjectRestorer(job, progress, work).advance();
          counts = countsOf(progress.lines);
          const doneAt = state === 'done' ? work.clock().getTime() : undefined;
          return {
            progress: {
              file: await folder.setAside(progress),
              counts,
              doneAt,
              awaited: doneAt && !resource.spec.dryRun ? awaitedAmong(progress.lines) : undefined,
              wait: typeof state === 'object' ? state : undefined,
            },
          };
        });
        return counts;
      },
      finishRestore: (_, input, write, work) => finish(input, ownFolder(input.resource, write), home, write, work),
    },
  });
}
