import { holds } from '../../shared/checks/judge.js';
import type { Behaviour } from '../../shared/engine/engine.js';
import { combineRegistries } from '../../shared/engine/plans/plan.js';
import type { Reconciler } from '../../shared/engine/reconciler.js';
import { NODE_GROUP, type Rightsizer, rightsizers } from './kind.js';
import { nodeGroupReconciler } from './nodes/reconciler.js';
import type { Ports } from './ports.js';
import { selectionReconciler } from './selection/reconciler.js';
import { workloadReconciler } from './workload/reconciler.js';

/** One kind with three sorts of target. A resource never changes its sort, so each has a memo of its own. */
export function rightsizingWith(ports: Ports): Behaviour {
  const [ofNodes, ofWorkload] = [nodeGroupReconciler(ports), workloadReconciler(ports)];
  const all = [selectionReconciler, ofNodes, ofWorkload];
  function sortOf(resource: unknown): Reconciler {
    const { targetRef } = (resource as Rightsizer).spec;
    return !targetRef ? selectionReconciler : targetRef.kind === NODE_GROUP ? ofNodes : ofWorkload;
  }

  const reconciler: Reconciler = {
    kind: rightsizers,
    observe: (resource, ...rest) => sortOf(resource).observe(resource, ...rest),
    decide: (input) => sortOf(input.resource).decide(input),
    actions: Object.fromEntries(all.flatMap(({ actions }) => Object.entries(actions))),
    registry: combineRegistries(...all.map(({ registry = {} }) => registry), {
      checks: { holds: holds(ports.cloudWatch) },
    }),
    durablePartOf: (memo) => ({ ...(memo as object), usage: undefined }),
    needsCleanUp: (resource) => sortOf(resource).needsCleanUp?.(resource) ?? false,
  };
  return { reconcilers: [reconciler], sources: [ports.cloudWatch] };
}
