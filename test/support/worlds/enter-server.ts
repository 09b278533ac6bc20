import { randomUUID } from 'node:crypto';
import { stopTracking } from '../../../shared/testing/index.js';
import { enter } from './current.js';
import { ServerWorld } from './server.js';

let last;

/** Clearing waits until now, so that a file's own `afterEach` still finds its objects. */
export async function enterServer(seed = randomUUID()) {
  const previous = last;
  last = undefined;
  if (previous) await enter(previous).clear();
  last = await enter(new ServerWorld(seed)).start();
}

beforeEach(() => enterServer());
afterAll(() => last && enter(last).clear());
afterAll(stopTracking);
