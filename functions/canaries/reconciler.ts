import type { Behaviour } from '../../shared/engine/engine.js';
import { combineRegistries } from '../../shared/engine/plans/plan.js';
import { defineReconciler } from '../../shared/engine/reconciler.js';
import { actionsWith } from './actions.js';
import { canaries } from './kind.js';
import { observe } from './observe.js';
import type { Ports } from './ports.js';
import { decide } from './release/decide.js';

export function canariesWith(ports: Ports): Behaviour {
  const reconciler = defineReconciler({
    kind: canaries,
    observe: (canary, read, memo, plans) => observe(canary, { read, memo, plans, ports }),
    decide,
    actions: actionsWith(ports),
    registry: combineRegistries(),
    needsCleanUp: () => true,
  });
  return { reconcilers: [reconciler], sources: [ports.aliases] };
}
