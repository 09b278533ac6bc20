import type { Attributes, ItemKey, Table } from '../aws/table.js';
import { ITEM_FORMAT } from './partitions.js';

/** Sets some attributes of an item, creating it if need be. Null removes one, and undefined leaves it. */
export async function setAttributes(table: Table, key: ItemKey, attributes: object): Promise<void> {
  const entries = Object.entries({ ...attributes, format: ITEM_FORMAT } as Attributes);
  const set = entries.filter(([, value]) => value !== undefined && value !== null);
  const removed = entries.filter(([, value]) => value === null).map(([name]) => `#${name}`);
  const change = `SET ${set.map(([name]) => `#${name} = :${name}`).join()}${removed[0] ? ` REMOVE ${removed.join()}` : ''}`;
  await table.update(key, change, { values: Object.fromEntries(set.map(([name, value]) => [`:${name}`, value])) });
}
