import { randomUUID } from 'node:crypto';
import type { Table } from '../aws/table.js';
import type { CommandItem, Commands, Scope } from './command-items.js';
import { readItems, understood } from './items.js';
import { partitions } from './partitions.js';
import { setAttributes } from './update.js';

/** The sort key of the item that is about a whole cluster, or about everything. */
const WHOLE = '*';

const keyOf = ({ cluster = '', object = WHOLE }: Scope) => ({ pk: partitions.commands(cluster), sk: object });

type Stored = CommandItem & { pk: string; sk: string };

/** The scopes that bear on one, as the fields of `Commands`. */
const scopesOver = ({ cluster, object, parent }: Scope): [keyof Commands, Scope][] => [
  ...(object ? [['own', { cluster, object }] satisfies [keyof Commands, Scope]] : []),
  ...(parent ? [['parent', { cluster, object: parent }] satisfies [keyof Commands, Scope]] : []),
  ...(cluster ? [['cluster', { cluster }] satisfies [keyof Commands, Scope]] : []),
  ['everything', {}],
];

function commandsIn(items: Stored[]): (scope: Scope) => Commands {
  const byKey = new Map(items.map((item) => [`${item.pk} ${item.sk}`, item]));
  return (scope) =>
    Object.fromEntries(
      scopesOver(scope).map(([field, each]) => [field, byKey.get(Object.values(keyOf(each)).join(' '))]),
    );
}

/** What people have asked for through the API. An event only wakes the reader; this is the command. */
export class CommandStore {
  constructor(private readonly table: Table) {}

  async over(scope: Scope): Promise<Commands> {
    const items = await this.table.getAll(scopesOver(scope).map(([, each]) => keyOf(each)));
    // What could not be read might be a pause.
    if (!items) throw new Error('DynamoDB is throttling, and the pauses could not be read.');
    return commandsIn(items.map(understood<Stored>))(scope);
  }

  /** The commands of any object in a cluster, and all the items that they come from, for the price of two queries. */
  async forCluster(cluster: string) {
    const items = (await Promise.all([this.list(cluster), this.list()])).flat();
    const over = commandsIn(items);
    return { items, of: (object: string, parent?: string) => over({ cluster, object, parent }) };
  }

  /** Every item of a cluster, or with none, the one about everything. */
  async list(cluster?: string): Promise<(Stored & { scope: Scope })[]> {
    const items = await readItems<Stored>(this.table, partitions.commands(cluster ?? ''));
    return items.map((item) => ({ ...item, scope: { cluster, object: item.sk === WHOLE ? undefined : item.sk } }));
  }

  write(scope: Scope, changes: { [Name in keyof CommandItem]?: CommandItem[Name] | null }): Promise<void> {
    return setAttributes(this.table, keyOf(scope), { ...changes, revision: randomUUID() });
  }
}
