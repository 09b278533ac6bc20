// What the CLI needs to examine a workload before a handover. None of it writes.
export { baselineOf, baselinePatch } from './baseline.js';
export { type ConfigReader, observe } from './observe.js';
