import { repeat } from './world.js';

await repeat('integration/drills', 'a drill starts no pod', 'where NetworkPolicy is strict');
