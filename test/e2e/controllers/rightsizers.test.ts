import { repeat } from './world.js';

await repeat('simulation/rightsizers', 'in place, template and all', 'by a quota, until');
