import type { Behaviour } from '../../shared/engine/engine.js';
import { discardBackup } from './backup/discard.js';
import { backupReconciler } from './backup/reconciler.js';
import type { Ports } from './ports.js';
import { clearDrill } from './restore/drill-clearing.js';
import { restoreReconciler } from './restore/reconciler.js';
import { scheduleReconciler } from './schedule/reconciler.js';

export const backupsWith = (ports: Ports): Behaviour => ({
  reconcilers: [backupReconciler(ports), restoreReconciler(ports), scheduleReconciler(ports)],
  tasks: { discardBackup: discardBackup(ports), clearDrill: clearDrill(ports) },
});
