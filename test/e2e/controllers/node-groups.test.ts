import './world.js';

await import('../../simulation/node-groups.test.js');
