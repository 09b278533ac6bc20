import { repeat } from './world.js';

await repeat(
  'integration/restores',
  'an application comes back equal',
  'Deployments that were paused',
  'deleted under its pod',
);
