import { repeat } from './world.js';

await repeat(
  'simulation/deployment-canaries',
  'a good template is promoted',
  'pods of the image',
  'deleting the Canary at rest',
  'the stable pods serve, and not',
);
