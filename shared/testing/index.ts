// The interface of the deterministic simulation. docs/testing.md shows how the parts are used together.

export { type Call, outward, stopTracking } from './calls.js';
export { checkUnderFault, injectionsOf } from './check.js';
export { MemoryCluster } from './cluster/memory-cluster.js';
export type { Controller } from './controllers/controller.js';
export { Controllers } from './controllers/controllers.js';
export { type Fault, FAULTS } from './faults.js';
export { type Injection, type RunResult, runScenario, type Scenario } from './run.js';
export { Simulation } from './simulation.js';
export { MemoryTable } from './table/memory-table.js';
