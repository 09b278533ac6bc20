import type { Snapshot } from '../../../shared/backups/manifest.js';
import { namespaces, secrets } from '../../../shared/kube/builtins.js';
import { isSameType } from '../../../shared/kube/discovery.js';
import { type KubeObject, type ObjectName, qualifiedName, type ResourceType } from '../../../shared/kube/objects.js';
import { isPlatform, ownerOf } from '../../../shared/ownership.js';
import { OWNER_ANNOTATIONS } from '../../../shared/secrets/content.js';
import {
  clusterRefOf,
  granteeOf,
  type PostgresCluster,
  postgresClusters,
  type PostgresDatabase,
  postgresDatabases,
  sqlNamesOf,
} from '../../postgres/definition.js';
import { SNAPSHOT_ANNOTATION } from '../names.js';
import { without } from './clean.js';
import type { Job } from './job.js';
import type { ObjectResult } from './report.js';
import { RetryableError } from './retries.js';
import type { AnyObject, Item, Wanted } from './shapes.js';

const ACCEPT = 'restoreDatabases: false accepts that';

/** Gives PostgresClusters and PostgresDatabases the backup's data, or keeps them from starting without it. */
export class Postgres {
  constructor(private readonly job: Job) {}

  /** A copy's pods must not start with the address and the password of the original. */
  isMadeAgain(type: ResourceType, original: AnyObject): boolean {
    const { annotations = {} } = original.metadata;
    const isOfPostgres =
      OWNER_ANNOTATIONS.PostgresCluster in annotations || OWNER_ANNOTATIONS.PostgresDatabase in annotations;
    return isSameType(type, secrets) && isOfPostgres && this.isMapped(original) && !this.job.order.drill;
  }

  /** For a drill, which makes no cluster. Throws unless a restore could. */
  async checkSnapshot(type: ResourceType, original: AnyObject): Promise<void> {
    if (isSameType(type, postgresClusters) && this.hadData(original)) await this.availableSnapshotOf(original);
  }

  /** The object as it is to be created. Throws if it would start empty. */
  async withItsData({ type, original, wanted }: Item): Promise<Wanted> {
    if (isSameType(type, postgresDatabases)) return this.withItsDatabase(original, wanted);
    if (!isSameType(type, postgresClusters) || (await this.isStillThere(original))) return wanted;
    if (!this.hadData(original)) return wanted;
    const { order, begun } = this.job;
    const snapshot = await this.availableSnapshotOf(original);
    if (!order.dryRun) await this.grant(snapshot, wanted.metadata.namespace ?? '');
    const source = { snapshot: snapshot.id, restoreId: begun.id };
    return { ...wanted, spec: { ...without(wanted.spec, 'adopt'), source } };
  }

  /** What became of the data, given what became of the object. */
  resultFor({ type, original }: Item, objectResult: ObjectResult, actual: Wanted | undefined): ObjectResult {
    if (!actual || objectResult.result === 'fail' || objectResult.result === 'leftOut') return objectResult;
    if (isSameType(type, postgresDatabases))
      return this.resultForDatabase(
        original as unknown as PostgresDatabase,
        objectResult,
        actual as unknown as PostgresDatabase,
      );
    if (!isSameType(type, postgresClusters) || !this.hadData(original)) return objectResult;
    const { snapshot, restoreId } = (actual as unknown as PostgresCluster).spec.source ?? {};
    if (restoreId === this.job.begun.id)
      return { result: 'create', remark: `from the snapshot ${snapshot}`, isAwaited: true };
    const remark = `it or its Aurora cluster exists, so its data is not restored. Restore into another namespace, or ask for a copy beside it with restoreDatabases: true. ${ACCEPT}`;
    return this.isAccepted(original.metadata) ? objectResult : { result: 'fail', remark };
  }

  private resultForDatabase(
    original: PostgresDatabase,
    objectResult: ObjectResult,
    actual: PostgresDatabase,
  ): ObjectResult {
    const { database } = original.status ?? {};
    if (!database || this.isWaived(original)) return objectResult;
    const ref = clusterRefOf(original);
    const remark = !this.job.targets.has(ref.namespace ?? '')
      ? `its data is on the shared cluster ${qualifiedName(ref)}, which is not restored. ${ACCEPT}`
      : sqlNamesOf(actual).database !== database && 'it exists, with another database. Delete it, and restore again';
    if (!remark) return { ...objectResult, isAwaited: objectResult.result === 'create' };
    return this.isAccepted(ref) ? objectResult : { result: 'fail', remark };
  }

  /** Whether the Restore's author is content with a cluster's present data, or with a copy that this restore makes. */
  private isAccepted({ namespace, name }: ObjectName): boolean {
    const { order, begun } = this.job;
    // Format 1 does not say whose a snapshot is, and every one that it has is copied.
    const isCopied = begun.databases.some(({ snapshot: { sort, isListed, postgresCluster: of } }) =>
      of ? of.namespace === namespace && of.name === name : sort === 'rdsCluster' && isListed === undefined,
    );
    return order.restoreDatabases === false || (order.restoreDatabases === true && isCopied);
  }

  private async grant(snapshot: Snapshot, namespace: string): Promise<void> {
    const { cluster, destination, drivers } = this.job;
    const target = isPlatform({ namespace })
      ? undefined
      : await destination.platform.get(namespaces, { name: namespace });
    await drivers.rdsCluster.grant(snapshot, granteeOf(ownerOf({ cluster, namespace }), target?.metadata.uid));
  }

  /** A database's name in PostgreSQL follows from its namespace, so under another it would be a new, empty one. */
  private withItsDatabase(original: AnyObject, wanted: Wanted): Wanted {
    const database = original as unknown as PostgresDatabase;
    const { metadata, spec, status } = database;
    if (!this.isMapped(original)) return wanted;
    if (clusterRefOf(database).namespace === metadata.namespace) {
      const originalNamespace = spec.originalNamespace ?? metadata.namespace;
      return { ...wanted, spec: { ...wanted.spec, clusterRef: { name: spec.clusterRef.name }, originalNamespace } };
    }
    if (!status?.database || this.isWaived(original)) return wanted;
    throw new RetryableError(
      'it is held back, since under another namespace it would get an empty database on the shared cluster',
      0,
    );
  }

  private isMapped({ metadata: { namespace = '' } }: AnyObject): boolean {
    return this.job.targets.get(namespace) !== namespace;
  }

  private isWaived({ metadata }: KubeObject): boolean {
    return metadata.annotations?.[SNAPSHOT_ANNOTATION] === 'false';
  }

  private identifierOf(original: AnyObject): string | undefined {
    return (original as unknown as PostgresCluster).status?.identifier;
  }

  private snapshotOf(original: AnyObject): Snapshot | undefined {
    const identifier = this.identifierOf(original);
    return this.job.archive.manifest.snapshots.find(({ sort, name }) => sort === 'rdsCluster' && name === identifier);
  }

  private hadData(original: AnyObject): boolean {
    const { order, archive } = this.job;
    const isWaived = this.isWaived(original) || (order.drill === true && !archive.manifest.snapshotDatabases);
    return this.snapshotOf(original) !== undefined || (this.identifierOf(original) !== undefined && !isWaived);
  }

  private async availableSnapshotOf(original: AnyObject): Promise<Snapshot> {
    const snapshot = this.snapshotOf(original);
    if (!snapshot)
      throw new RetryableError('it is held back, since the backup has no snapshot of it and it would start empty', 0);
    if (!(await this.job.drivers.rdsCluster.has(snapshot)))
      throw new RetryableError(`its snapshot ${snapshot.id} is gone`, 0);
    return snapshot;
  }

  /** Whether the resource would find its own Aurora cluster again, with whatever that holds by now. */
  private async isStillThere(original: AnyObject): Promise<boolean> {
    const { drivers, begun, cluster } = this.job;
    const identifier = this.identifierOf(original);
    const isItsOwn = !this.isMapped(original) && (begun.backup.cluster === cluster.alias || original.spec?.adopt);
    return Boolean(identifier && isItsOwn && (await drivers.rdsCluster.originOf(identifier)));
  }
}
