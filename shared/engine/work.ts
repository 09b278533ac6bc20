import type { Chores } from '../store/chores.js';
import type { Clock } from '../time/clock.js';
import { SECOND } from '../time/duration.js';
import type { Surroundings } from './surroundings.js';

/** Long work stops this long before the deadline, to finish what is under way and say how far it got. */
export const TIME_TO_CHECKPOINT = 30 * SECOND;
/** It also stops this often, so that its status shows progress and a crash loses little. */
const SLICE = 10 * SECOND;
const CHORES_KEPT = 20;

/** What an action needs if it takes long, or has an effect that must not be repeated. */
export interface Work<Memo = unknown> {
  /** Stores the memo now. It throws if the lease has passed on, so an intent that goes first is a fence too. */
  remember(memo: Memo): Promise<void>;
  /** Whether a step that `continues` should remember how far it got, and return. */
  isSliceOver(): boolean;
  /** Until the invocation must be wound up, in milliseconds. */
  timeLeft(): number;
  /** Has the next step taken in a new invocation. */
  yield(): void;
  clock: Clock;
  chores: Pick<Chores, 'put' | 'drop'>;
}

export const timeLeftIn = ({ deadline, clock }: Surroundings): number =>
  deadline.getTime() - TIME_TO_CHECKPOINT - clock().getTime();

export function workIn(surroundings: Surroundings, onYield: () => void): Work {
  const { journal, chores, clock } = surroundings;
  const end = clock().getTime() + Math.min(SLICE, timeLeftIn(surroundings));
  const otherChores = (id: string) => (journal.state.chores ?? []).filter((chore) => chore.id !== id);
  return {
    remember(memo) {
      journal.state.memo = structuredClone(memo);
      return journal.save();
    },
    isSliceOver: () => clock().getTime() >= end,
    timeLeft: () => timeLeftIn(surroundings),
    yield: onYield,
    clock,
    chores: {
      put(chore) {
        journal.state.chores = [...otherChores(chore.id), chore].slice(-CHORES_KEPT);
        return chores.put(chore);
      },
      drop(id) {
        journal.state.chores = otherChores(id);
        return chores.drop(id);
      },
    },
  };
}
