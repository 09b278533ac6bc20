import type { Behaviour } from '../../shared/engine/engine.js';
import { alertSource } from '../../shared/monitoring/alerts.js';
import type { Ports } from './ports.js';
import { runReconciler } from './run/reconciler.js';
import { runbookReconciler } from './runbook/reconciler.js';

export const containmentWith = (ports: Ports): Behaviour => ({
  reconcilers: [runbookReconciler(ports), runReconciler(ports)],
  sources: [ports.cloudWatch, alertSource],
});
