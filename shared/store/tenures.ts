import type { Table } from '../aws/table.js';
import { ITEM_FORMAT, partitions } from './partitions.js';

/** A preview namespace can be recreated hundreds of times. The oldest that is kept stands for all before it. */
const MAX_HOLDERS = 100;

/** One of the namespaces that have had a name. */
export interface Holder {
  uid: string;
  /** When it was created, or a little later, in epoch milliseconds. */
  since: number;
}

/** Remembers which namespaces have had each name in a cluster. */
export class Tenures {
  /** By uid. What came before a namespace never changes. */
  private readonly known = new Map<string, Holder[]>();

  constructor(private readonly table: Table) {}

  /** Oldest first, up to the namespace with this uid, which is recorded if it is new. */
  async holdersOf(cluster: string, { name, uid }: { name: string; uid: string }, since: number): Promise<Holder[]> {
    const key = { pk: partitions.tenures(cluster), sk: name };
    for (;;) {
      const known = this.known.get(uid);
      if (known) return known;
      const { holders = [] } = ((await this.table.get(key)) ?? {}) as { holders?: Holder[] };
      const last = holders.at(-1)?.uid;
      const index = holders.findIndex((holder) => holder.uid === uid);
      const all = index >= 0 ? holders.slice(0, index + 1) : [...holders, { uid, since }];
      const terms = last
        ? { condition: 'lastUid = :last', values: { ':last': last } }
        : { condition: 'attribute_not_exists(pk)' };
      if (
        index >= 0 ||
        (await this.table.put({ ...key, format: ITEM_FORMAT, lastUid: uid, holders: all.slice(-MAX_HOLDERS) }, terms))
      )
        this.known.set(uid, all);
    }
  }
}
