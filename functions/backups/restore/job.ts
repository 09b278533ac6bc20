import type { Origin } from '../../../shared/backups/layout.js';
import type { ClusterEntry } from '../../../shared/lambda/deployment.js';
import type { Drivers } from '../snapshots/drivers.js';
import type { Archive } from './archive.js';
import type { Targets } from './clean.js';
import type { Destination } from './destination.js';
import type { Order } from './kind.js';
import type { Begun } from './state.js';

/** What the restoring of objects has at hand. */
export interface Job {
  order: Order;
  /** Of the Restore. */
  origin: Origin;
  cluster: ClusterEntry;
  begun: Begun;
  targets: Targets;
  archive: Archive;
  destination: Destination;
  drivers: Drivers;
}
