import { randomUUID } from 'node:crypto';
import type { ItemKey, Table } from '../aws/table.js';
import { timestamp } from '../time/clock.js';
import type { Commands, Recovery, ScopedPause } from './command-items.js';
import { ITEM_FORMAT, partitions } from './partitions.js';
import { setAttributes } from './update.js';

export const recoveryKeyOf = (cluster: string): ItemKey => ({ pk: partitions.recovery(cluster), sk: '*' });

/** Records that the table was found new or older than it should be. Only "outrigger resume" ends that. */
export class RecoveryStore {
  constructor(
    private readonly table: Table,
    private readonly cluster: string,
  ) {}

  /** Leaves a recovery that is already open as it is, so that one loss pages once. */
  async start(cause: string, commands: Commands, now: Date): Promise<Recovery> {
    if (commands.recovery) return commands.recovery;
    const recovery = { revision: randomUUID(), since: timestamp(now), cause };
    await this.table.update(
      recoveryKeyOf(this.cluster),
      'SET #revision = :revision, #since = :since, #cause = :cause, #format = :format REMOVE #pauses',
      {
        condition: 'attribute_not_exists(pk) OR #revision = :ended',
        values: {
          ':revision': recovery.revision,
          ':since': recovery.since,
          ':cause': cause,
          ':format': ITEM_FORMAT,
          ':ended': commands.cluster?.recovered ?? 'none',
        },
      },
    );
    return recovery;
  }

  rememberPauses(pauses: ScopedPause[]): Promise<void> {
    return setAttributes(this.table, recoveryKeyOf(this.cluster), { pauses });
  }
}
