import type { Table } from '../../shared/aws/table.js';
import type { Check } from '../../shared/checks/fields.js';
import { readItem, readItems } from '../../shared/store/items.js';
import { ITEM_FORMAT, partitions } from '../../shared/store/partitions.js';

/** What the hub wants of one cluster. It is in the table, where no one in that cluster can forge it. */
export interface Order {
  /** Of the revision and the attempt. A cluster's report names the one that it answers. */
  id: string;
  revision: string;
  /** Without it, the cluster is going back to a revision that has passed. */
  trial?: { soak: string; checks: Check[] };
  terms: { timeout: string; drift: 'Correct' | 'Report'; prune: boolean; adopt: boolean };
  /** In epoch milliseconds. */
  sentAt: number;
}

const keyOf = (rollout: string, cluster: string) => ({ pk: partitions.orders(rollout), sk: cluster });

export class Orders {
  constructor(private readonly table: Table) {}

  /** By cluster. */
  async all(rollout: string): Promise<Map<string, Order>> {
    const items = await readItems<{ sk: string; order: Order }>(this.table, partitions.orders(rollout));
    return new Map(items.map(({ sk, order }) => [sk, order]));
  }

  async one(rollout: string, cluster: string): Promise<Order | undefined> {
    return (await readItem<{ order: Order }>(this.table, keyOf(rollout, cluster)))?.order;
  }

  async put(rollout: string, cluster: string, order: Order): Promise<void> {
    await this.table.put({ ...keyOf(rollout, cluster), order, format: ITEM_FORMAT });
  }

  async delete(rollout: string, cluster: string): Promise<void> {
    await this.table.delete(keyOf(rollout, cluster));
  }
}
