import { repeat } from './world.js';

await repeat(
  'simulation/rollback',
  'two bad deploys in a row',
  'does not overwrite a later deploy',
  "a StatefulSet's broken pod",
);
