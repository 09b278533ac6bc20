import { callbackify } from 'node:util';
import zlib from 'node:zlib';
import { jest } from '@jest/globals';
import { stopTracking } from '../../../shared/testing/index.js';
import { enter } from './current.js';
import { MemoryWorld } from './memory.js';

// On the thread pool, compressions end in any order, and then a seed would not replay a backup or a restore.
const inTurn = (convert) => callbackify(async (bytes, options) => convert(bytes, options));
jest.unstable_mockModule('node:zlib', () => ({
  ...zlib,
  default: zlib,
  gzip: inTurn(zlib.gzipSync),
  gunzip: inTurn(zlib.gunzipSync),
}));

beforeEach(() => enter(new MemoryWorld(expect.getState().currentTestName)).start());
afterAll(stopTracking);
