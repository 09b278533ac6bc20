import './world.js';

await import('../../simulation/deployment-canaries.test.js');
