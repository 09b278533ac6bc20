import type { Table } from '../aws/table.js';
import { partitions } from './partitions.js';
import { setAttributes } from './update.js';

/** How a route's channel has answered. */
export interface ChannelHealth {
  acceptedAt?: string;
  /** Why the last attempt failed. Absent if it succeeded. */
  error?: string;
  /** The channel has asked for no messages before this time, in epoch milliseconds. */
  notBefore?: number;
  /** The result of the last `outrigger notify test`. */
  test?: { id: string; error?: string };
}

export class ChannelStore {
  constructor(private readonly table: Table) {}

  /** By the name of the route. */
  async all(): Promise<Map<string, ChannelHealth>> {
    const items = await this.table.partition<ChannelHealth & { sk: string }>(partitions.channels());
    return new Map(items.map((item) => [item.sk, item]));
  }

  async of(route: string): Promise<ChannelHealth> {
    return (await this.table.get({ pk: partitions.channels(), sk: route })) ?? {};
  }

  update(route: string, changes: { [Name in keyof ChannelHealth]: ChannelHealth[Name] | null }): Promise<void> {
    return setAttributes(this.table, { pk: partitions.channels(), sk: route }, changes);
  }
}
