import { repeat } from './world.js';

await repeat(
  'simulation/node-groups',
  'exactly the node that was drained',
  'a drained node is kept when',
  'disruption budget cannot spare',
  'a check that fails ends it',
);
