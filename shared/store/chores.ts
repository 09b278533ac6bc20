import type { Table } from '../aws/table.js';
import { readItems } from './items.js';
import { ITEM_FORMAT, partitions } from './partitions.js';

/** Work that must be done at some time, whether or not the resource that it is for, or its cluster, is still there. */
export interface Chore<Args = unknown> {
  /** Putting a chore replaces the one with its id. */
  id: string;
  /** In epoch milliseconds. */
  dueAt: number;
  action: string;
  args: Args;
  /** The key of the resource, for the audit trail. */
  object: string;
  why: string;
}

/** A chore that comes round, every so many milliseconds. */
export interface Routine {
  action: string;
  every: number;
}

export const choreOf = ({ action }: Routine, dueAt: number): Chore => ({
  id: action,
  action,
  dueAt,
  args: null,
  object: '',
  why: '',
});

/** The chores of one capability in one cluster. */
export class Chores {
  private readonly pk: string;

  constructor(
    private readonly table: Table,
    capability: string,
    cluster: string,
  ) {
    this.pk = partitions.chores(capability, cluster);
  }

  async due(now: Date, routine?: Routine): Promise<Chore[]> {
    const all = await readItems<Chore>(this.table, this.pk);
    const first = routine && !all.some(({ id }) => id === routine.action) ? [choreOf(routine, 0)] : [];
    return [...all, ...first].filter(({ dueAt }) => dueAt <= now.getTime());
  }

  async put(chore: Chore): Promise<void> {
    await this.table.put(this.itemOf(chore));
  }

  /** Says whether it was still as it was read. So only one of those who read it can take it up. */
  postpone(chore: Chore, until: Date): Promise<boolean> {
    return this.table.put(this.itemOf({ ...chore, dueAt: until.getTime() }), {
      condition: `dueAt = :dueAt${chore.dueAt === 0 ? ' OR attribute_not_exists(dueAt)' : ''}`,
      values: { ':dueAt': chore.dueAt },
    });
  }

  async drop(id: string): Promise<void> {
    await this.table.delete({ pk: this.pk, sk: id });
  }

  private itemOf(chore: Chore) {
    return { ...chore, pk: this.pk, sk: chore.id, format: ITEM_FORMAT };
  }
}
