import type { CloudWatch } from '../../shared/monitoring/cloudwatch.js';
import type { Clock } from '../../shared/time/clock.js';
import type { Archive } from './archive.js';
import type { Functions } from './functions.js';

/** What containment reaches in AWS. */
export interface Ports {
  cloudWatch: CloudWatch;
  functions: Functions;
  archive: Archive;
  clock: Clock;
}
