import { messageOf } from '../errors.js';
import { ownerIn } from '../health/owner.js';
import { isConflict } from '../kube/errors.js';
import { parseKey } from '../kube/objects.js';
import { seenOf } from '../store/command-items.js';
import type { ObjectState } from '../store/records.js';
import { timestamp } from '../time/clock.js';
import { recoverIfBehind } from './checkpoint.js';
import { clip } from './conditions.js';
import { Convergence } from './converge.js';
import { holdsLeftNotice } from './holds.js';
import { isRace, noteReconcile } from './measures.js';
import { nextLook } from './next-look.js';
import type { Reconciler } from './reconciler.js';
import type { Surroundings } from './surroundings.js';

export interface Attempt {
  /** Undefined when the object is gone. */
  next?: { state: ObjectState; dueAt: Date };
  /** The keys of the objects that others should look at again. */
  changed: string[];
}

/** Reads the object afresh and converges it. A failure becomes a due time, and is not thrown. */
export async function attempt(
  reconciler: Reconciler,
  surroundings: Surroundings,
  random?: () => number,
): Promise<Attempt> {
  const { journal, kube, workspace, commands, telemetry, clock } = surroundings;
  const { resourceVersion: lastVersion, commands: lastSeen } = journal.state;
  journal.state.resourceVersion = undefined;
  let convergence: Convergence | undefined;
  let error: unknown;

  try {
    await journal.flush(); // what a dead invocation left
    const object = await kube.get(reconciler.kind, parseKey(journal.key));
    await workspace.finishHandBack();
    if (object) await recoverIfBehind(object, surroundings);
    if (object?.metadata.uid !== journal.state.uid) await startAfresh(object?.metadata.uid, surroundings);
    if (!object) return { changed: [journal.key] };
    journal.state.owner = ownerIn(object.metadata);
    convergence = new Convergence(reconciler, object, surroundings);
    await convergence.run();
    await journal.flush();
  } catch (caught) {
    error = caught;
    if (isRace(error)) telemetry.info('Something changed meanwhile; looking again');
    else telemetry.error('The reconcile failed', { error: messageOf(error) });
  } finally {
    telemetry.count('ReconcileErrors', Number(error !== undefined && !isRace(error)));
    noteReconcile(error, surroundings);
  }

  const failures = error === undefined ? 0 : (journal.state.failures ?? 0) + 1;
  const state: ObjectState = {
    ...journal.state,
    failures,
    error: error === undefined || isConflict(error) ? undefined : clip(messageOf(error)),
    commands: seenOf(commands, convergence?.isPaused ?? false),
  };
  if (convergence) {
    const { metadata, status } = convergence.object;
    const shown = status && { ...status, checkpoint: undefined };
    const seen = { at: timestamp(clock()), generation: metadata.generation, status: shown };
    Object.assign(state, { reads: workspace.reads, resourceVersion: metadata.resourceVersion, seen });
  }
  const changedItself = convergence && (state.resourceVersion !== lastVersion || state.commands?.own !== lastSeen?.own);
  return {
    next: { state, dueAt: nextLook({ error, failures, wakeTimes: convergence?.wakeTimes }, clock(), random) },
    changed: [...workspace.written, ...(changedItself ? [journal.key] : [])],
  };
}

/** A namesake inherits nothing, and the plan of an object that is gone must let go of its targets. */
async function startAfresh(uid: string | undefined, surroundings: Surroundings): Promise<void> {
  const { journal, claims, workspace, cluster } = surroundings;
  const { holds, plans: { run } = {} } = journal.state;
  if (holds) await workspace.notify(holdsLeftNotice(cluster.alias, journal.key, holds.descriptions));
  if (run) await claims.release(journal.key);
  journal.state = { uid, reads: journal.state.reads };
  if (run)
    await journal.note({ action: 'endPlan', plan: run.id, why: 'Its resource was deleted.', after: 'Superseded' });
}
