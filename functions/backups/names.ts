import { GROUP, TENANT_USER } from '../../shared/names.js';
import { isPlatform } from '../../shared/ownership.js';

// Names that users see in their clusters and accounts. They are public interface.

/** Bound to `cluster-admin`. */
export const PLATFORM_USER = 'outrigger:platform';

/** The user that a Backup or Restore in this namespace impersonates. */
export const userOf = (namespace: string): string => (isPlatform({ namespace }) ? PLATFORM_USER : TENANT_USER);

export const SCHEDULE_LABEL = `${GROUP}/schedule`;
/** On a Backup that was made from a schedule's template, and does not count as one of the schedule's. */
export const FROM_SCHEDULE_ANNOTATION = `${GROUP}/from-schedule`;
/** On a drill's namespaces and volumes, also as a tag. */
export const DRILL_LABEL = `${GROUP}/drill`;
export const EXCLUDE_LABELS = [`${GROUP}/exclude-from-backup`, 'velero.io/exclude-from-backup'];
/** "false" on a claim says that its data needs no backup. */
export const SNAPSHOT_ANNOTATION = `${GROUP}/snapshot`;

export const TAGS = { backup: `${GROUP}/backup`, source: `${GROUP}/source`, restore: `${GROUP}/restore` };

/** The id of a backup that was imported from Velero begins with this. */
export const IMPORTED_PREFIX = 'velero-';

/** IAM limits the function to the database snapshots and copies that have these names. */
export const SNAPSHOT_PREFIX = 'outrigger-';
export const RESTORED_INFIX = '-restored-';
export const RESTORED_ID_LENGTH = 8;
/** The function can write the items of any table whose name matches. */
export const RESTORED_TABLE = new RegExp(`${RESTORED_INFIX}.{${RESTORED_ID_LENGTH}}$`);
