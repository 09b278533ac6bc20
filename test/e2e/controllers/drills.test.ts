import './world.js';

await import('../../integration/drills.test.js');
