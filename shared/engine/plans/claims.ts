import type { ItemKey, Table } from '../../aws/table.js';
import { sameJson } from '../../collections.js';
import { readItem } from '../../store/items.js';
import { ITEM_FORMAT, partitions } from '../../store/partitions.js';
import type { Why } from '../findings.js';
import { type ClaimRequest, type Claims, decideClaim } from './claim-rules.js';

/** Each that fails means that another plan has written, so a storm of alarms needs many. */
const ATTEMPTS = 64;

/** One item for each cluster, so that one conditional write keeps both its cap and one disruption for each workload. */
export class ClaimStore {
  private readonly key: ItemKey;

  constructor(
    private readonly table: Table,
    cluster: string,
  ) {
    this.key = { pk: partitions.disruptions(cluster), sk: 'claims' };
  }

  /** Takes or renews the claim, or says what stands in the way. */
  take(request: ClaimRequest, now: Date): Promise<Why | undefined> {
    return this.change((claims) => decideClaim(claims, request, now));
  }

  async release(holder: string): Promise<void> {
    await this.change((claims) => ({
      claims: Object.fromEntries(Object.entries(claims).filter(([key]) => key !== holder)),
    }));
  }

  private async change(decide: (claims: Claims) => { claims: Claims; obstacle?: Why }): Promise<Why | undefined> {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const item = await readItem<{ claims: Claims; version: number }>(this.table, this.key);
      const { claims: present = {}, version = 0 } = item ?? {};
      const { claims, obstacle } = decide(present);
      if (sameJson(claims, present)) return obstacle;

      const next = { ...this.key, format: ITEM_FORMAT, version: version + 1, claims };
      const terms = { condition: 'attribute_not_exists(pk) OR version = :version', values: { ':version': version } };
      if (await this.table.put(next, terms)) return obstacle;
    }
    throw new Error("The cluster's claims changed too fast to be written");
  }
}
