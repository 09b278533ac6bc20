import { stopTracking } from '../../../shared/testing/index.js';
import { enter } from './current.js';
import { MemoryWorld } from './memory.js';

beforeEach(() => enter(new MemoryWorld(expect.getState().currentTestName)).start());
afterAll(stopTracking);
