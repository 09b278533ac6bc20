import { createHash } from 'node:crypto';
import type { Pod } from '../../kube/builtins.js';

/**
 * The IP address of a simulated pod, which is derived from its uid. The API server refuses loopback addresses in an
 * EndpointSlice, so this is one of 250 million addresses in the reserved range 240.0.0.0/4. Nothing listens there.
 */
export function addressOf({ metadata }: Pod): string {
  const [first = 0, ...rest] = createHash('sha256').update(metadata.uid).digest().subarray(0, 4);
  return [240 + (first % 15), ...rest].join('.'); // 255 is left out because of the broadcast address
}
