import { tagList } from '../../../shared/aws/tags.js';
import type { Snapshot, Source } from '../../../shared/backups/manifest.js';
import { OWNER_TAG } from '../../../shared/ownership.js';
import { SNAPSHOT_PREFIX, TAGS } from '../names.js';

/** One snapshot that a backup is to have. */
export interface PlannedSnapshot extends Source {
  /** The backup's id. */
  backup: string;
  /** Its place among the backup's sources. */
  index: number;
  owner: string;
}

export interface Found {
  index: number;
  id: string;
  /** Where a copy is asked for by more than the id. */
  arn?: string;
  state: 'pending' | 'ready' | 'failed';
}

export interface Described {
  details: Source['details'];
  owner?: string;
  /** As in a source. */
  incarnation?: string;
  createdAt?: Date;
}

/** The snapshots of one sort of thing, in one Region. */
export interface Driver {
  /** Whether asking later can get past this refusal. */
  isPassing(error: unknown): boolean;
  /** Why its snapshots cannot be copied to another Region, if so. */
  obstacleToCopy?(details: Source['details']): string | undefined;
  describe(name: string): Promise<Described | undefined>;
  /** Gives its id. Asking twice may take two. */
  take(planned: PlannedSnapshot): Promise<string>;
  /** Those that exist, or did some minutes ago. All the shots are of one backup. */
  find(plannedSnapshots: PlannedSnapshot[]): Promise<Found[]>;
  /** Into this driver's Region. */
  copy?(planned: PlannedSnapshot, original: Found, from: string, keyArn: string): Promise<string>;
  /** Lets another account copy it. Asking twice changes nothing. */
  share?(id: string, account: string): Promise<void>;
  remove(id: string): Promise<void>;
}

export interface DatabaseCopy {
  name: string;
  tags: Record<string, string>;
  /** In place of the original's. */
  network?: { subnetGroup: string; securityGroupIds: string[] };
}

/** One that is `due` needs a call of `restore`: it is absent, or lacks a part. */
export type CopyState = 'due' | 'busy' | 'ready' | 'failed';

export interface DatabaseDriver extends Driver {
  /** Whether the snapshot is still there to restore from. */
  has(snapshot: Snapshot): Promise<boolean>;
  inspect(snapshot: Snapshot, name: string): Promise<CopyState>;
  /** Makes the next part of the copy. Their names are fixed, so asking twice makes one. */
  restore(snapshot: Snapshot, copy: DatabaseCopy): Promise<void>;
}

export const snapshotNameOf = ({ backup, index }: PlannedSnapshot): string => `${SNAPSHOT_PREFIX}${backup}-${index}`;

export const tagsOf = ({ backup, index, owner }: PlannedSnapshot) =>
  tagList({ [TAGS.backup]: backup, [TAGS.source]: String(index), [OWNER_TAG]: owner });
