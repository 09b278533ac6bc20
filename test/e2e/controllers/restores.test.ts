import './world.js';

await import('../../integration/restores.test.js');
