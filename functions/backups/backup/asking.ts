import { describeRefusal, isFinalRefusal, wasTurnedAway } from '../../../shared/aws/errors.js';
import { mapConcurrently } from '../../../shared/collections.js';
import type { Work } from '../../../shared/engine/work.js';
import { MINUTE, SECOND } from '../../../shared/time/duration.js';
import { asClause } from '../../../shared/words.js';
import { backupsCapability } from '../definition.js';
import type { Ports } from '../ports.js';
import type { Driver, Shot } from '../snapshots/driver.js';
import type { Drivers } from '../snapshots/drivers.js';
import { dueAmong, type Standing, standingsOf } from './standing.js';
import type { BackupMemo, BackupSituation } from './state.js';

/** EBS takes one snapshot of a volume in 15 seconds. */
const RETRY_AFTER = 30 * SECOND;

/** A call can leave at the very end of its invocation, and be on its way for another minute. */
const SENT_WITHIN = backupsCapability.timeoutSeconds * SECOND + MINUTE;

export function putOff(memo: BackupMemo, why: string, { clock }: Work): void {
  memo.retry = { at: clock().getTime() + RETRY_AFTER, why: `${asClause(why)}. It will try again.` };
}

interface Asking {
  shots: Shot[];
  memo: BackupMemo;
  field: 'asks' | 'copyAsks' | 'handoverAsks';
  drivers: Drivers;
  send: (shot: Shot) => Promise<string | undefined>;
}

/** Makes calls that have no idempotency token. The intents are stored first, so that a crash cannot double one. */
export async function askFor({ shots, memo, field, drivers, send }: Asking, work: Work<BackupMemo>): Promise<void> {
  const asks = (memo[field] ??= {});
  for (const { index } of shots) asks[index] = { at: work.clock().getTime() + SENT_WITHIN };
  await work.remember(memo);

  await mapConcurrently(shots, 8, async (shot) => {
    if (work.timeLeft() <= 0) return void (asks[shot.index] = {});
    try {
      asks[shot.index] = { id: await send(shot), at: work.clock().getTime() };
    } catch (error) {
      if (isFinalRefusal(error) && !drivers[shot.sort].isPassing(error))
        asks[shot.index] = { failure: describeRefusal(error).slice(0, 200) };
      else if (wasTurnedAway(error)) {
        asks[shot.index] = {};
        putOff(memo, `${shot.name}: ${describeRefusal(error)}`, work);
      }
    }
  });
}

export async function copySnapshots(situation: BackupSituation, ports: Ports, work: Work<BackupMemo>): Promise<void> {
  if (!ports.copies) throw new Error('The setting backupCopies has been removed');
  const {
    home,
    copies,
    copies: { owner },
  } = ports;
  const memo = structuredClone(situation.memo ?? {});
  const standings = standingsOf(situation);
  const readyOf = (all: Standing[], { index }: Shot) =>
    all.flatMap((each) => (each.shot.index === index && each.state === 'ready' ? each.found : []))[0];

  async function copy(shot: Shot) {
    const original = readyOf(standings.snapshots, shot);
    return original && copies.drivers[shot.sort].copy?.(shot, original, home.region, copies.keyArn);
  }
  async function handOver(shot: Shot) {
    const original = readyOf(standings.copies, shot);
    if (!original || !owner) return undefined;
    await copies.drivers[shot.sort].share?.(original.id, owner.account);
    return owner.drivers[shot.sort].copy?.(shot, original, copies.region, copies.keyArn);
  }
  const [toCopy, toHandOver] = [[] as Shot[], dueAmong(standings.handovers)];
  for (const shot of dueAmong(standings.copies)) {
    const driver: Driver = copies.drivers[shot.sort];
    const failure = driver.obstacleToCopy?.(shot.details);
    if (failure) (memo.copyAsks ??= {})[shot.index] = { failure };
    else toCopy.push(shot);
  }
  if (toHandOver.length > 0 && !owner) throw new Error('The setting backupCopies.roleArn has been removed');
  const common = { memo, drivers: copies.drivers };
  if (toCopy.length > 0) await askFor({ ...common, shots: toCopy, field: 'copyAsks', send: copy }, work);
  if (toHandOver.length > 0)
    await askFor({ ...common, shots: toHandOver, field: 'handoverAsks', send: handOver }, work);
  await work.remember(memo);
}
