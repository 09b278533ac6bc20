import { repeat } from './world.js';

await repeat('simulation/etcd', 'it grows by learners', 'has lost its volume');
