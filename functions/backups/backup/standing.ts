import { titleOfSource } from '../../../shared/backups/manifest.js';
import type { Found, Shot } from '../snapshots/driver.js';
import { type Ask, type BackupSituation, READ_LAG, shotsOf } from './state.js';

/** Where one snapshot, or one copy, stands. One that is `due` has not been asked for, or the call came to nothing. */
export type Standing = { shot: Shot } & (
  { state: 'due' | 'pending' } | { state: 'ready'; found: Found } | { state: 'failed'; problem: string }
);

function standingOf(shot: Shot, noun: string, ask: Ask = {}, all: Found[], now: Date): Standing {
  const failed = (why: string) => ({
    shot,
    state: 'failed' as const,
    problem: `The ${titleOfSource(shot)} has no ${noun}: ${why}`,
  });
  const found = all.find(({ index, id }) => index === shot.index && id === (ask.id ?? id));
  if (found?.state === 'failed') return failed(`${found.id} failed.`);
  if (found) return found.state === 'ready' ? { shot, state: 'ready', found } : { shot, state: 'pending' };
  if (ask.failure) return failed(ask.failure);
  if (ask.at !== undefined && now.getTime() < ask.at + READ_LAG) return { shot, state: 'pending' };
  return ask.id ? failed(`${ask.id} has been deleted.`) : { shot, state: 'due' };
}

export function standingsOf({ seen, memo = {}, now }: BackupSituation) {
  const snapshots = shotsOf(seen.inventory).map((shot) =>
    standingOf(shot, 'snapshot', memo.asks?.[shot.index], seen.found, now),
  );
  const copies = snapshots
    .filter(({ state, shot }) => seen.inventory?.isCopied && state === 'ready' && shot.sort !== 'dynamoTable')
    .map(({ shot }) => standingOf(shot, 'copy', memo.copyAsks?.[shot.index], seen.copies, now));
  // AWS shares no snapshot that is under its default key, so the other account copies the copy, which is under its own.
  const handovers = copies
    .filter(({ state }) => seen.inventory?.isHandedOver && state === 'ready')
    .map(({ shot }) =>
      standingOf(shot, 'copy in the other account', memo.handoverAsks?.[shot.index], seen.handovers ?? [], now),
    );
  return { snapshots, copies, handovers };
}

export const dueAmong = (standings: Standing[]): Shot[] =>
  standings.filter(({ state }) => state === 'due').map(({ shot }) => shot);

export const isOpen = ({ state }: Standing): boolean => state === 'due' || state === 'pending';
