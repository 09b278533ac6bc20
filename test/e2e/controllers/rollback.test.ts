import { repeat } from './world.js';

await repeat('simulation/rollback', 'two bad deploys in a row', "a StatefulSet's broken pod");
