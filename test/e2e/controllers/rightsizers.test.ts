import './world.js';

await import('../../simulation/rightsizers.test.js');
