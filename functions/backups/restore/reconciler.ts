import { defineReconciler, type Migration, type ObserveContext } from '../../../shared/sdk/core.js';
import type { BackupClients } from '../clients.js';
import { PLATFORM_USER, userOf } from '../names.js';
import { hasEnded, withOrigin } from '../outcome.js';
import { notReadyAmong } from './awaited.js';
import { refusalOf } from './begin.js';
import { inspectCopies } from './databases.js';
import { decideRestore } from './decide.js';
import { unreadyIn } from './drill.js';
import { type Restore, restores } from './kind.js';
import { OVERWRITE, overwriteStage } from './plan.js';
import { type RestoreObservation, type RestoreState, restoreStateSchema } from './state.js';

async function observe(
  restore: Restore,
  { read, clients, state }: ObserveContext<RestoreState, BackupClients>,
): Promise<RestoreObservation> {
  const { begun, verified, progress, outcome } = state ?? {};
  const { drivers } = clients.primary;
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

/**
 * In release 0.1.0, the plan of an update had no stage. It had a check on each namespace that waited for the restore to
 * end.
 */
const checksBecomeStage: Migration = ({ plans: { run } = {} }) => {
  const [step] = run?.plan.steps ?? [];
  if (!run || !step || !('verify' in step)) return;
  run.plan.steps = [overwriteStage(step.verify.flatMap(({ target }) => target?.name ?? []))];
  if (run.phase === 'Running') run.stage = OVERWRITE;
};

export const restoreReconciler = defineReconciler({
  kind: restores,
  state: restoreStateSchema,
  migrations: [checksBecomeStage],
  observe,
  decide: withOrigin(decideRestore, ({ resource: { spec } }) => ({ schedule: spec.scheduleName, isDrill: spec.drill })),
  needsCleanUp: ({ status }) => !hasEnded(status?.phase),
});
