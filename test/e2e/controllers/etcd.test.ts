import './world.js';

await import('../../simulation/etcd.test.js');
