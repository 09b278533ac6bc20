import { mapConcurrently } from '../../../shared/collections.js';
import type { Readers } from '../../../shared/engine/clients.js';
import { targetOf } from '../../../shared/engine/plans/object-action.js';
import type { ActionRegistry, ActionStep } from '../../../shared/engine/plans/plan.js';
import type { PlanMemory, Run } from '../../../shared/engine/plans/run.js';
import { defineReconciler, type Reconciler } from '../../../shared/engine/reconciler.js';
import { HOLD_SYNC } from '../../../shared/gitops/hold.js';
import { timestamp } from '../../../shared/time/clock.js';
import type { Ports } from '../ports.js';
import { runbooks } from '../runbook/kind.js';
import { notificationAbout } from '../steps/notify.js';
import { pinSteps } from '../steps/pin.js';
import { registryWith } from '../steps/registry.js';
import {
  type ChangeState,
  describeHold,
  isWatched,
  observeChange,
  openUndoStepsOf,
  syncReleasesOf,
} from './changes.js';
import { begunOf, decideRun } from './decide.js';
import { gatherEvidence } from './evidence.js';
import { hasEnded, isFiring, runbookOf, type RunbookRun, runbookRuns } from './kind.js';
import { awaitsUndo } from './recovery.js';
import type { RunMemo, RunObservation } from './state.js';

export function runReconciler(ports: Ports): Reconciler {
  const registry = registryWith(ports);
  return defineReconciler({
    kind: runbookRuns,
    observe: (run, read, memo?: RunMemo, plans?: PlanMemory) => observe(run, read, { ...ports, registry }, memo, plans),
    decide: decideRun,
    registry,
    needsCleanUp: ({ status }) => !hasEnded(status?.phase) || status?.holds !== undefined,
    actions: {
      async releaseSync({ change: { undo, reading }, message }, { resource }, write) {
        const after = reading && (await registry.actions[undo.action]?.apply(undo, reading, write));
        const text = `${message} ${resource.spec.cause.trigger} still fires, and the sync may now put the run's changes back.`;
        if (isFiring(resource)) await write.notify(notificationAbout(targetOf(resource), write.cluster.alias, text));
        return after;
      },
      async recordEvidence(_, { resource: { metadata }, observed, now }, { cluster }) {
        const { summary = [], subjects = [] } = observed.evidence?.gathered ?? {};
        const where = { cluster: cluster.alias, namespace: metadata.namespace };
        await ports.archive.evidence.put(where, metadata.name, { recordedAt: timestamp(now), summary, subjects });
      },
    },
  });
}

async function observe(
  run: RunbookRun,
  read: Readers,
  ports: Ports & { registry: ActionRegistry },
  memo?: RunMemo,
  plans?: PlanMemory,
): Promise<RunObservation> {
  const { cluster } = read;
  const { namespace = '', name } = run.metadata;
  const begun = begunOf(plans);
  if (memo?.ending || (!begun && run.metadata.deletionTimestamp)) return {};
  const changes = begun && (await observeChanges(run, begun, { read, ports, memo, plans }));
  if (begun && !plans?.run) {
    const needsOthers = awaitsUndo(run, begun) || (!memo?.revert && changes?.some(({ revert }) => revert));
    return { changes, others: needsOthers ? await read.list(runbookRuns, { namespace }) : undefined };
  }
  const runbook = await read.get(runbooks, { namespace, name: runbookOf(name) });
  if (begun || !runbook) return { runbook, changes };

  // A waiting run resolves its targets again in each reconcile, since the pods of an hour ago may be gone.
  const where = { cluster: cluster.alias, namespace };
  const shelf = ports.archive.evidence;
  const [procedure, stored] = await Promise.all([
    pinSteps(run.spec.steps, {
      cluster,
      namespace,
      ports,
      read,
      runbook: runbook.metadata.name,
      run: targetOf(run),
      values: run.spec.parameters ?? {},
      get: read.getUntracked.bind(read),
      readAlarms: (names) => ports.cloudWatch.read(names),
    }),
    memo?.evidence ? undefined : shelf.get(where, name).catch(() => undefined),
  ]);
  const isWanted = !memo?.evidence && procedure.subjects.length > 0;
  const gathered = isWanted && !stored ? await gatherEvidence(procedure.subjects, read) : undefined;
  const evidence = isWanted ? { url: shelf.urlOf(where, name), stored, gathered } : undefined;
  return { runbook, procedure, evidence, isDryCluster: cluster.guardrails?.dryRun };
}

interface Context {
  read: Readers;
  ports: Ports & { registry: ActionRegistry };
  memo?: RunMemo;
  plans?: PlanMemory;
}

async function observeChanges(
  run: RunbookRun,
  begun: Run,
  { read, ports, memo, plans }: Context,
): Promise<ChangeState[] | undefined> {
  const { registry, clock } = ports;
  const open = openUndoStepsOf(begun, registry, !plans?.run);
  const isDeleted = run.metadata.deletionTimestamp !== undefined;
  if (plans?.run && !isDeleted) return undefined;
  const steps = isDeleted
    ? [...syncReleasesOf(begun, registry), ...open.filter(({ action }) => action !== HOLD_SYNC)]
    : open;
  const isOfInterest = (undo: ActionStep) =>
    describeHold(undo) !== undefined || (!memo?.revert && isWatched(undo, run, memo?.finishedAt, clock()));
  return mapConcurrently(steps.filter(isOfInterest), 8, (undo) => observeChange(undo, run, registry, read));
}
