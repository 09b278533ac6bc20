import type { Cluster } from '@aws-sdk/client-eks';
import type { PutEvents } from '../../shared/aws/bus.js';
import type { Table } from '../../shared/aws/table.js';
import type { Repository } from '../../shared/backups/repository.js';
import type { Capability } from '../../shared/engine/definition.js';
import type { Kind } from '../../shared/engine/kind.js';
import { goesBy } from '../../shared/kind-names.js';
import { keyOf, refTo } from '../../shared/kube/objects.js';
import type { ClusterEntry } from '../../shared/lambda/deployment.js';
import type { Telemetry } from '../../shared/lambda/telemetry.js';
import type { CloudWatch } from '../../shared/monitoring/cloudwatch.js';
import { type ObjectRecord, Records } from '../../shared/store/records.js';
import type { Clock } from '../../shared/time/clock.js';
import { catalog } from '../catalog.js';
import type { DeadLetters } from './dead-letters.js';
import type { RequestOf, ResponseOf, RouteName } from './definition.js';
import type { VolumeKey } from './volume-key.js';

export interface Backend {
  deployment: string;
  region: string;
  clusters: ClusterEntry[];
  capabilities: Capability[];
  table: Table;
  repository: Repository;
  putEvents: PutEvents;
  describeCluster: (cluster: ClusterEntry) => Promise<Cluster>;
  deadLetters: DeadLetters;
  /** How many confirmed subscriptions the topic of pages has. */
  countSubscribers: (topic: 'pages' | 'notices') => Promise<number>;
  /** The account's concurrency that no function has reserved. */
  lambdaQuota: () => Promise<number>;
  inspectVolumeKey: (cluster: Cluster) => Promise<VolumeKey>;
  cloudWatch: CloudWatch;
  clock: Clock;
  telemetry: Telemetry;
}

export interface Call extends Backend {
  /** The IAM identity that API Gateway verified. */
  caller: string;
  correlationId: string;
}

export type Operation<Name extends RouteName> = (input: RequestOf<Name>, call: Call) => Promise<ResponseOf<Name>>;

/** An error that the caller must fix. */
export class ApiError extends Error {
  constructor(
    readonly status: 400 | 403 | 404 | 409 | 413,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** The one named, or all. */
export function clustersFor(alias: string | undefined, { clusters }: Backend): ClusterEntry[] {
  return alias === undefined ? clusters : [clusterNamed(alias, clusters)];
}

export function clusterNamed(alias: string, clusters: ClusterEntry[]): ClusterEntry {
  const cluster = clusters.find((each) => each.alias === alias);
  if (cluster) return cluster;
  const aliases = clusters.slice(0, 20).map((each) => each.alias);
  throw new ApiError(
    404,
    'UnknownCluster',
    `There is no cluster ${JSON.stringify(alias)}. There are: ${aliases.join(', ')}.`,
  );
}

export function kindNamed(name: string, { capabilities }: Backend): { kind: Kind; capability: string } {
  const all = capabilities.flatMap(({ kinds, name: capability }) => kinds.map((kind) => ({ kind, capability })));
  const found = all.find(({ kind }) => goesBy(kind, name));
  if (found) return found;
  const disabled = catalog.find(({ kinds }) => kinds.some((kind) => goesBy(kind, name)));
  const remedy = disabled
    ? `Add ${disabled.name} to the setting capabilities.`
    : `There are: ${all.map(({ kind }) => kind.kind).join(', ')}.`;
  throw new ApiError(400, 'UnknownKind', `There is no kind ${JSON.stringify(name)}. ${remedy}`);
}

export interface Address {
  cluster?: string;
  kind?: string;
  namespace?: string;
  name?: string;
}

export const namesResource = ({ kind, namespace, name }: Address): boolean =>
  [kind, namespace, name].some((part) => part !== undefined);

/** Where a resource's record would be. It need not exist. */
export function locate({ cluster, kind: kindName, namespace, name }: Address, backend: Backend) {
  if (!cluster || !kindName || !name)
    throw new ApiError(400, 'IncompleteResource', 'To name a resource, give cluster, kind and name.');
  const { kind, capability } = kindNamed(kindName, backend);
  if (kind.namespaced && !namespace)
    throw new ApiError(400, 'IncompleteResource', `A ${kind.kind} is in a namespace. Give that too.`);
  const { alias } = clusterNamed(cluster, backend.clusters);
  return {
    cluster: alias,
    kind,
    key: keyOf(refTo(kind, { namespace, name })),
    records: new Records(backend.table, capability, alias),
  };
}

export async function recordAt({ cluster, key, records }: ReturnType<typeof locate>): Promise<ObjectRecord> {
  const record = await records.one(key);
  if (record) return record;
  throw new ApiError(
    404,
    'UnknownResource',
    `Outrigger knows of no ${key} in ${cluster}. "outrigger get" lists what it knows.`,
  );
}
