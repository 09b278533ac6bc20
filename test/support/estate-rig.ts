import { rdsError } from '../../sandbox/aws/aurora/front.js';
import { formIn } from '../../sandbox/aws/service.js';
import { crds } from '../../shared/kube/builtins.js';
import { senderTo } from './aws/client.js';
import { BackupsRig } from './backups-rig.js';
import { Place } from './cluster.js';
import { PostgresRig } from './postgres-rig.js';
import { query } from './psql.js';
import { world } from './worlds/current.js';

const everything = () => true;

/** The backups of every namespace, beside the postgres capability. Both have one cluster, one clock and one Aurora. */
export class EstateRig extends BackupsRig {
  isOwn = everything;

  static create(options = {}) {
    const rig = new EstateRig(new Place(world(), world().alias, 'outrigger-system'), options);
    rig.postgres = new PostgresRig(rig.place, { cluster: { ...options.cluster, alias: rig.cluster.alias } });
    Object.assign(rig.postgres, { isOwn: everything }).rds.busyFor = 0;
    const { rds, callRds } = rig.postgres;
    // In a sandbox, moto answers for the instances that are not Aurora's.
    const isOfNoInstance = (form) =>
      form.Action === 'DescribeDBInstances' && form.DBInstanceIdentifier && !rds.clusterIn(form);
    const handle = async (call) =>
      isOfNoInstance(formIn(call))
        ? rdsError(404, 'DBInstanceNotFound', 'There is no such instance.')
        : callRds(formIn(call));
    world().senders.RDSClient = senderTo({ handle });
    return rig;
  }

  /** The same rig, whose Backups and Restores are in a tenant's namespace. */
  in(place) {
    return new Proxy(this, { get: (rig, key) => (key === 'place' ? place : rig[key]) });
  }

  placeOf(namespace) {
    return new Place(this.world, this.world.alias, namespace);
  }

  /** Lets the time pass, and both capabilities and the cluster come to rest. */
  async settle(duration = '0s') {
    this.pass(duration);
    for (let round = 0; round < 4; round++) {
      await this.sweep();
      if (this.hasPostgres) await Object.assign(this.postgres, { now: this.now }).sweep();
      await this.world.controllers.settle();
    }
  }

  async end(kind, name) {
    for (let count = 0; count < 80; count++) {
      await this.drain();
      const status = await this.statusOf(kind, name);
      if (!['New', 'InProgress', undefined].includes(status.phase)) return this.settle().then(() => status);
      await this.settle('21s');
    }
    throw new Error(`The ${kind} has not ended: ${(await this.statusOf(kind, name)).message}`);
  }

  /** A PostgresCluster and a PostgresDatabase of one name, which is also that of the Secret, with one row. */
  async database(place, name, row, { metadata, cluster = {}, spec } = {}) {
    this.hasPostgres = true;
    if (cluster) await place.create('PostgresCluster', name, { spec: {}, ...cluster });
    await place.create('PostgresDatabase', name, {
      metadata,
      spec: { clusterRef: { name }, secretName: name, ...spec },
    });
    for (const wait of ['0s', '1m']) await this.settle(wait);
    await query(await place.secret(name), `CREATE TABLE orders (item text); INSERT INTO orders VALUES ('${row}')`);
  }

  /** The last row, as an application reads it: '' in a database that has no table, and undefined where it cannot connect. */
  async rowIn(place, name) {
    const secret = await place.secret(name);
    if (!secret || (await place.get('PostgresDatabase', name)) === undefined) return undefined;
    const rows = await query(secret, 'SELECT * FROM orders').catch(({ code }) =>
      code === '42704' ? [{ item: '' }] : [],
    );
    return rows.at(-1)?.item;
  }

  /** As when someone deletes them in RDS. Their snapshots stay. */
  async loseAurora(isLost = everything) {
    for (const [id, cluster] of this.postgres.rds.clusters)
      if (isLost(cluster)) await cluster.server.stop().then(() => this.postgres.rds.clusters.delete(id));
  }

  /** A kind that takes any fields. */
  async defineKind(kind, group, { hasStatus = true } = {}) {
    const plural = `${kind.toLowerCase()}s`;
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const versions = [
      { name: 'v1', served: true, storage: true, schema, subresources: hasStatus ? { status: {} } : undefined },
    ];
    await this.place.kube.create(crds, {
      apiVersion: crds.apiVersion,
      kind: crds.kind,
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope: 'Namespaced', names: { plural, kind }, versions },
    });
    return { apiVersion: `${group}/v1`, kind, plural, namespaced: true };
  }

  /** What a claim's volume holds, or undefined if it has none. A file share's content is under its handle too. */
  async contentOf(place, name) {
    const { spec, status } = (await place.get('PersistentVolumeClaim', name)) ?? {};
    const volume = status?.phase === 'Bound' && (await place.get('PersistentVolume', spec.volumeName));
    return volume ? this.world.volumeContents.read(volume.spec.csi.volumeHandle) : undefined;
  }

  async write(place, name, text) {
    this.world.volumeContents.write((await place.bound(name)).spec.csi.volumeHandle, text);
  }

  /** A claim on a file share of its own, which no backup can snapshot. */
  async share(place, name, text, { policy = 'Retain', metadata } = {}) {
    const id = `${place.namespace}-${name}`;
    const csi = { driver: 'efs.csi.aws.com', volumeHandle: `fs-${id}` };
    const terms = { accessModes: ['ReadWriteMany'], storageClassName: 'efs' };
    await place.create('PersistentVolume', id, {
      spec: { ...terms, capacity: { storage: '4Gi' }, persistentVolumeReclaimPolicy: policy, csi },
    });
    await place.claim(name, { ...terms, volumeName: id }, metadata);
    await this.write(place, name, text);
  }

  /** Deletes a namespace and all in it, and lets the finalizers run. */
  async removeNamespace(place) {
    await place.delete('Namespace', place.namespace);
    await this.settle();
    expect(await place.get('Namespace', place.namespace)).toBeUndefined();
  }
}
