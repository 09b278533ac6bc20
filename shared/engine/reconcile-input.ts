import type { ReconcileContext } from './context.js';
import type { Resource } from './kind.js';
import { summariesOf } from './plans/summary.js';
import type { ReconcileInput, Reconciler } from './reconciler.js';

/** The parts of the stored state that the reconciler is given. */
export function storedInputOf({ journal }: ReconcileContext) {
  const { memo: state, plans } = journal.state;
  return { state, ...summariesOf(plans) };
}

/** Runs the reconciler's `observe`, and returns the input of its `decide`. */
export async function observeInput(
  reconciler: Reconciler,
  resource: Resource,
  context: ReconcileContext,
): Promise<ReconcileInput<Resource, unknown>> {
  const { client, clients, telemetry, clock } = context;
  const { creationTimestamp, deletionTimestamp } = resource.metadata;
  client.subjectCreatedAt = creationTimestamp;
  const stored = storedInputOf(context);
  const observed = await telemetry.span('observe', () =>
    reconciler.observe(resource, { now: context.clock(), ...stored, read: client, clients: clients.read }),
  );
  return {
    ...stored,
    resource,
    observed,
    deleting: deletionTimestamp !== undefined,
    requests: client.requests,
    now: clock(),
  };
}
