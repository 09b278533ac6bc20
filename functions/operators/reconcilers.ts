import type { Behaviour } from '../../shared/engine/engine.js';
import type { CloudWatch } from '../../shared/monitoring/cloudwatch.js';
import type { Inventories } from '../../shared/store/inventories.js';
import { INVENTORY } from './definition.js';
import type { Provenance } from './inventory/aws.js';
import { takeInventory } from './inventory/take.js';
import { policyReconciler } from './policy/reconciler.js';

export interface Ports {
  cloudWatch: CloudWatch;
  inventories: Inventories;
  provenance: Provenance;
}

export const operatorsWith = ({ cloudWatch, inventories, provenance }: Ports): Behaviour => ({
  reconcilers: [policyReconciler(cloudWatch)],
  tasks: { [INVENTORY.action]: takeInventory(inventories, provenance) },
});
