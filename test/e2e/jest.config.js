import { common } from '../../jest.config.js';

// run.mjs starts one Jest for each part, and adds the options that parts.js lists for it.
export default {
  ...common,
  rootDir: '../..',
  testMatch: ['<rootDir>/test/e2e/**/*.test.ts'],
  testSequencer: '<rootDir>/test/e2e/sequencer.js',
  testTimeout: 240_000,
};
