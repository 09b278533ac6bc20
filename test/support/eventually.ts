import { setTimeout as sleep } from 'node:timers/promises';
import { world } from './worlds/current.js';

/** Where the test advances the controllers, it gives up after this many tries. */
const MAX_TRIES = 300;

/**
 * Repeats `check` until it stops throwing. Between two tries, simulated controllers take a step, and real programs
 * get a moment. The limits only end a test that has already failed.
 */
export async function eventually(check, seconds = 45) {
  const end = performance.now() + seconds * 1000;
  const { controllers, isInMemory } = world() ?? {};
  // Ever less often, since each look takes processor time from what is awaited.
  for (let [tries, pause] = [1, controllers ? 1 : 25]; ; tries++) {
    try {
      return await check();
    } catch (error) {
      if (isInMemory ? tries >= MAX_TRIES : performance.now() > end) throw error;
      if ((await controllers?.step()) || isInMemory) continue;
      await sleep(pause);
      pause = Math.min(pause * 1.4, 250);
    }
  }
}

/** A real API server dates objects to the second, and a tie counts as stale. In memory, no two changes tie. */
export async function nextSecond() {
  const second = Math.floor(Date.now() / 1000);
  if (!world()?.isInMemory) await eventually(() => expect(Math.floor(Date.now() / 1000)).toBeGreaterThan(second));
}
