import type { Origin } from '../../shared/backups/layout.js';
import { keyOf } from '../../shared/kube/objects.js';
import type { BackgroundTask } from '../../shared/store/background-tasks.js';
import { backups } from './backup/kind.js';

export interface Discard extends Origin {
  /** So that a later backup of that name is spared. Only one whose documents are damaged has none. */
  id?: string;
  /** What is left of one that does not finish is `abandoned`. The object of one that has `expired` stays. */
  occasion: 'abandoned' | 'expired' | 'unwanted';
}

export const discardIdOf = ({ id, name, occasion }: Pick<Discard, 'id' | 'name' | 'occasion'>): string =>
  `${occasion}/${id ?? name}`;

export function discardTask(given: Discard, dueAt: Date, why: string): BackgroundTask<Discard> {
  const { cluster, namespace, name, id, occasion } = given;
  return {
    id: discardIdOf(given),
    action: 'discardBackup',
    args: { cluster, namespace, name, id, occasion },
    object: keyOf({ kind: backups.kind, namespace, name }),
    dueAt: dueAt.getTime(),
    why,
  };
}
