import type { Behaviour } from '../../shared/engine/engine.js';
import { deliveryReconciler, enrol } from './delivery/reconciler.js';
import type { Ports } from './ports.js';
import { rolloutReconciler } from './rollout/reconciler.js';
import { sourcesOf } from './sources.js';

export const fleetWith = (ports: Ports): Behaviour => ({
  reconcilers: [rolloutReconciler(ports), deliveryReconciler(ports)],
  sources: Object.values(sourcesOf(ports)),
  tasks: { enrol: enrol(ports) },
});
