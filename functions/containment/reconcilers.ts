import type { Behaviour } from '../../shared/sdk/core.js';
import { alertSource } from './runbook/alertmanager.js';
import type { WriteClients } from './clients.js';
import { runReconciler } from './run/reconciler.js';
import { runbookReconciler } from './runbook/reconciler.js';

export const containmentWith = (clients: WriteClients): Behaviour => ({
  reconcilers: [runbookReconciler, runReconciler],
  sources: [clients.cloudWatch, alertSource],
  clients: { read: clients, write: clients },
  largeValues: clients.archive.undoValues,
});
