import * as z from 'zod';
import { compareVersions } from '../../../shared/versions.js';

// Clusters, instances and snapshots as RDS describes them. Times are epoch milliseconds.

export const ENGINE = 'aurora-postgresql';

export interface Instance {
  id: string;
  instanceClass: string;
  pendingClass?: string;
  state: string;
  isWriter: boolean;
  isPublic: boolean;
}

export interface Cluster {
  id: string;
  /** A recreated cluster with the same name has a different resource id. */
  resourceId: string;
  state: string;
  engine: string;
  version: string;
  owner?: string;
  host?: string;
  readerHost?: string;
  port?: number;
  adminUser?: string;
  isEncrypted: boolean;
  isProtected: boolean;
  serverless?: { minCapacity: number; maxCapacity: number };
  backupRetentionDays?: number;
  createdAt?: number;
  instances: Instance[];
}

export interface Snapshot {
  id: string;
  cluster: string;
  state: string;
  engine: string;
  version?: string;
  owner?: string;
  /** The namespaces that a Restore has allowed to create a cluster from this snapshot. */
  grantees: string[];
  clusterCreatedAt?: number;
  source?: string;
  /** When the snapshot was taken. One that is still in progress sorts last. */
  at: number;
}

export const failoverSchema = z.object({ startedAt: z.number(), endedAt: z.number() });

export type Failover = z.infer<typeof failoverSchema>;

/** RDS does not recover from these states by itself. */
const BROKEN = /fail(ed)?$|incompatible|inaccessible|error|insufficient|^stopped$|storage-full/;

export const writerOf = ({ instances }: Cluster): Instance | undefined => instances.find(({ isWriter }) => isWriter);

export const readersOf = ({ instances }: Cluster): Instance[] => instances.filter(({ isWriter }) => !isWriter);

const partsOf = (cluster: Cluster) => [cluster, ...cluster.instances];

export const brokenReadersOf = (cluster: Cluster): Instance[] =>
  readersOf(cluster).filter(({ state }) => BROKEN.test(state));

/**
 * The cluster or instance that keeps RDS from accepting a change now. A broken reader is ignored, because it would
 * block changes for ever.
 */
export const busyPartOf = (cluster: Cluster) =>
  partsOf(cluster).find(
    (part) => part.state !== 'available' && !brokenReadersOf(cluster).some((each) => each === part),
  );

/** Whether the instance is in a temporary state, so that waiting will help. */
export const isChanging = ({ state }: Instance): boolean => state !== 'available' && !BROKEN.test(state);

export const brokenPartOf = (cluster: Cluster) => partsOf(cluster).find(({ state }) => BROKEN.test(state));

/** 17.5 is behind neither "17" nor "17.4". A newer version is accepted, because RDS upgrades minor versions by itself. */
export const isBehind = (actual: string, wanted: string): boolean => compareVersions(actual, wanted) < 0;

export const newestMatching = (versions: string[], wanted?: string): string | undefined =>
  versions
    .filter((version) => wanted === undefined || version === wanted || version.startsWith(`${wanted}.`))
    .sort(compareVersions)
    .at(-1);
