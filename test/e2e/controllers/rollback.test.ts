import './world.js';

await import('../../simulation/rollback.test.js');
