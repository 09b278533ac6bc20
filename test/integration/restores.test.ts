import { DeleteSnapshotCommand } from '@aws-sdk/client-ec2';
import { GetItemCommand } from '@aws-sdk/client-dynamodb';
import { DescribeDBClustersCommand, DescribeDBInstancesCommand } from '@aws-sdk/client-rds';
import { createApplication, fieldsIn, JOB, LARGEST, LONG_NAME, removeWidgetKind } from '../support/application.js';
import { BackupsRig } from '../support/backups-rig.js';
import { createDatabases, createTable, dynamodb, rds } from '../support/databases.js';
import { eventually } from '../support/eventually.js';

const backupName = 'first';
const namesOf = async (place, kind) => (await place.list(kind)).map(({ metadata }) => metadata.name);
const writesToObjects = (rig) => rig.writes.filter((write) => !/outrigger\.dev|events|accessreviews/.test(write));

describe("the platform's", () => {
  let rig, tenant;
  beforeEach(async () => ({ tenant } = rig = await BackupsRig.ofThePlatform()));
  afterEach(() => rig.dismiss());
  const backUp = (spec) => rig.backup(backupName, { includedNamespaces: [tenant.namespace], ...spec });

  test('an application comes back equal, field by field, after its namespace and its CRD are deleted', async () => {
    const widgets = await createApplication(tenant);
    const before = await fieldsIn(tenant);
    expect(before).toMatchObject({
      'Widget/knob spec largest': `${LARGEST}n`,
      'Service/headless spec clusterIP': 'None',
      'Service/public spec healthCheckNodePort': expect.any(Number),
      'NetworkPolicy/only-web spec ingress 1': {},
      'Job/unfinished spec suspend': true,
      [`ConfigMap/${LONG_NAME} data __proto__`]: 'kept',
    });
    await tenant.create('Job', 'finished', { spec: JOB });
    await eventually(async () => expect((await tenant.get('Job', 'finished')).status.completionTime).toBeDefined());
    expect(await backUp()).toMatchObject({ phase: 'Completed' });

    await tenant.remove('Namespace', tenant.namespace);
    await removeWidgetKind(tenant, widgets);
    const { phase, details } = await rig.restore('all', { backupName });
    expect(phase).toBe('Completed');
    expect(details).toContain(`skip jobs.batch ${tenant.namespace}/finished: it had finished`);
    await tenant.rolledOut();
    expect(await fieldsIn(tenant)).toEqual(before);

    const knob = await tenant.kube.get(widgets, { namespace: tenant.namespace, name: 'knob' });
    expect((await tenant.get('ConfigMap', 'owned')).metadata.ownerReferences[0].uid).toBe(knob.metadata.uid);
    await tenant.patch('Job', 'unfinished', { spec: { suspend: false } });
    await eventually(async () => expect((await tenant.get('Job', 'unfinished')).status.succeeded).toBe(1));
    await removeWidgetKind(tenant, widgets);
  });

  test('a copy beside its original gets ports, volumes and subjects of its own', async () => {
    const widgets = await createApplication(tenant);
    const before = await fieldsIn(tenant);
    await backUp();
    const copy = await rig.world.newPlace();
    const namespaceMapping = { [tenant.namespace]: copy.namespace };
    expect(await rig.restore('copy', { backupName, namespaceMapping })).toMatchObject({ phase: 'Completed' });
    await copy.rolledOut();

    const after = await fieldsIn(copy);
    const changed = Object.keys({ ...before, ...after }).filter(
      (path) =>
        JSON.stringify(before[path])?.replace(`${tenant.namespace}"`, `${copy.namespace}"`) !==
        JSON.stringify(after[path]),
    );
    expect(changed).toEqual(['Service/public spec ports 0 nodePort', 'Service/public spec healthCheckNodePort']);
    const [original, made] = [await tenant.bound('data-db-0'), await copy.bound('data-db-0')];
    expect(made.spec.csi.volumeHandle).not.toBe(original.spec.csi.volumeHandle);
    expect(await fieldsIn(tenant)).toEqual(before);
    await removeWidgetKind(tenant, widgets);
  });

  test('a node port that another Service has taken since is chosen anew', async () => {
    const service = (nodePort) => ({ spec: { type: 'NodePort', ports: [{ port: 80, nodePort }] } });
    const { nodePort } = (await tenant.create('Service', 'web', service())).spec.ports[0];
    await backUp();
    await tenant.delete('Service', 'web');
    await tenant.create('Service', 'usurper', service(nodePort));
    const { phase, details } = await rig.restore('all', { backupName });
    expect(phase).toBe('Completed');
    expect(details[0]).toMatch(/^create services .*\/web: it came back with another spec.ports.0.nodePort$/);
  });

  test('a webhook comes after its own backend is ready, and not at all if that never is', async () => {
    const { namespace } = tenant;
    const labels = { of: namespace };
    await tenant.workload('guard');
    await tenant.create('Service', 'guard', { spec: { selector: { app: 'guard' }, ports: [{ port: 443 }] } });
    await tenant.rolledOut();
    const webhookFor = (name) => ({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: `${namespace}-${name}`, labels },
      webhooks: [
        {
          ...{ name: 'guard.example.com', sideEffects: 'None', admissionReviewVersions: ['v1'] },
          clientConfig: { service: { namespace, name } },
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
          rules: [
            { apiGroups: ['', 'apps'], apiVersions: ['*'], operations: ['CREATE'], resources: ['pods', 'deployments'] },
          ],
        },
      ],
    });
    const remove = () => tenant.kubectl(`delete validatingwebhookconfigurations -l of=${namespace}`);
    for (const name of ['guard', 'absent']) await tenant.kubectl('create -f -', JSON.stringify(webhookFor(name)));
    try {
      const includedResources = ['deployments', 'services', 'validatingwebhookconfigurations'];
      await backUp({ includeClusterResources: true, includedResources });
      await remove();
      for (const kind of ['Deployment', 'Service', 'Pod']) await tenant.remove(kind);
      await rig.start('Restore', 'all', { backupName });
      await tenant.rolledOut();
      // No controller of EndpointSlices runs here.
      const slice = {
        ...{ apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', addressType: 'IPv4' },
        metadata: { namespace, name: 'guard', labels: { 'kubernetes.io/service-name': 'guard' } },
        endpoints: [{ addresses: ['192.0.2.1'], conditions: { ready: true } }],
      };
      await tenant.kubectl('create -f -', JSON.stringify(slice));
      const { phase, details } = await rig.end('Restore', 'all', '15s');
      expect(phase).toBe('PartiallyFailed');
      expect(details[0]).toMatch(/^fail .*-absent: it is held back while its Service .*absent has no ready pod$/);
      expect(await tenant.kubectl(`get validatingwebhookconfigurations -l of=${namespace} -o name`)).toMatch(
        /^\S+-guard\n$/,
      );
    } finally {
      await remove();
    }
  });

  test("a volume comes back with its zone, type, IOPS and throughput, and is its own claim's", async () => {
    const storageClassName = tenant.namespace;
    const parameters = { type: 'gp3', iops: '6000', throughput: '250', encrypted: 'true' };
    const storageClass = { kind: 'StorageClass', apiVersion: 'storage.k8s.io/v1', provisioner: 'ebs.csi.aws.com' };
    await tenant.kubectl(
      'create -f -',
      JSON.stringify({ ...storageClass, metadata: { name: storageClassName }, parameters }),
    );
    await tenant.claim('fast', { storageClassName });
    await tenant.claim('slow');
    const { snapshots } = await backUp();
    const copy = await rig.world.newPlace();
    const mappings = { namespaceMapping: { [tenant.namespace]: copy.namespace } };
    await rig.restore('copy', { backupName, ...mappings });

    const disks = await rig.volumes(copy.namespace);
    for (const name of ['fast', 'slow']) {
      const { volumeHandle } = (await copy.bound(name)).spec.csi;
      const { SnapshotId } = disks.find(({ VolumeId }) => VolumeId === volumeHandle);
      expect(snapshots).toContain(`claim ${tenant.namespace}/${name}: ${SnapshotId}`);
    }
    expect(disks).toHaveLength(2);
    expect(disks).toContainEqual(
      expect.objectContaining({
        AvailabilityZone: 'us-east-1a',
        VolumeType: 'gp3',
        Iops: 6000,
        Throughput: 250,
        Size: 4,
      }),
    );

    const moved = await rig.world.newPlace();
    const namespaceMapping = { [tenant.namespace]: moved.namespace };
    await rig.restore('moved', { backupName, namespaceMapping, zoneMapping: { 'us-east-1a': 'us-east-1b' } });
    const typo = { backupName, dryRun: true, zoneMapping: { 'us-eats-1a': 'us-east-1b' } };
    expect(await rig.restore('typo', typo)).toMatchObject({ reason: 'InvalidSpec' });
    expect((await rig.volumes(moved.namespace))[0].AvailabilityZone).toBe('us-east-1b');
    expect(
      (await moved.bound('fast')).spec.nodeAffinity.required.nodeSelectorTerms[0].matchExpressions[0].values,
    ).toEqual(['us-east-1b']);
  });

  test('a drill can take in outrigger-system itself', async () => {
    await rig.backup(backupName, { includedNamespaces: ['outrigger-system'] });
    expect(await rig.restore('drill', { backupName, drill: true })).toMatchObject({ phase: 'Completed' });
  });

  test.each([
    [{ namespaceMapping: { shpo: 'copy' } }, 'namespaceMapping names shpo, and the backup has only test-'],
    [{ includedNamespaces: ['shpo'] }, 'There is nothing to restore. The namespace shpo is not in the backup.'],
  ])('%j is refused', async (spec, message) => {
    await backUp();
    expect(await rig.restore('typo', { backupName, ...spec })).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining(message),
    });
  });
});

describe("a tenant's", () => {
  let rig, place;
  beforeEach(async () => ({ place } = rig = await BackupsRig.create()));

  async function removeDatabase() {
    await place.remove('StatefulSet', 'db');
    await place.remove('PersistentVolumeClaim', 'data-db-0');
  }

  /** A backup of three ConfigMaps, of which one has since been changed and one deleted. */
  async function drift() {
    for (const name of ['same', 'changed', 'gone']) await place.create('ConfigMap', name, { data: { mode: 'good' } });
    await rig.backup(backupName, { includedResources: ['cm'] });
    await place.patch('ConfigMap', 'changed', { data: { mode: 'bad', extra: 'new' } });
    await place.delete('ConfigMap', 'gone');
    rig.writes = [];
  }

  test('a dry run lists create, skip and conflict and changes nothing, and the real run does as it said', async () => {
    await drift();
    const preview = await rig.restore('preview', { backupName, dryRun: true });
    expect(preview).toMatchObject({ phase: 'Completed', reason: 'DryRun' });
    expect(preview.details.filter((line) => !line.includes('kube-root'))).toEqual([
      `conflict configmaps ${place.namespace}/changed: it differs in data.extra`,
      `create configmaps ${place.namespace}/gone`,
      `skip configmaps ${place.namespace}/same: it is there, and the same`,
    ]);
    expect(writesToObjects(rig)).toEqual([]);

    expect((await rig.restore('real', { backupName })).details.sort()).toEqual(preview.details.sort());
    expect((await place.get('ConfigMap', 'changed')).data.mode).toBe('bad');
    expect((await place.get('ConfigMap', 'gone')).data).toEqual({ mode: 'good' });
  });

  test('an update is a plan, and waits for its approval', async () => {
    await drift();
    const spec = { backupName, existingResourcePolicy: 'update', guardrails: { approval: 'Required' } };
    const { phase, plan } = await rig.start('Restore', 'update', spec);
    expect([phase, writesToObjects(rig)]).toEqual(['New', []]);
    await rig.api('approve', { plan: plan.id });
    expect(await rig.end('Restore', 'update')).toMatchObject({ phase: 'Completed', counts: { create: 1, update: 1 } });
    expect((await place.get('ConfigMap', 'changed')).data).toEqual({ mode: 'good' });
    await rig.sweep('1m');
    expect((await rig.statusOf('Restore', 'update')).plan.state).toBe('Succeeded');
  });

  test('one rejected object is named, and does not stop the rest', async () => {
    await drift();
    await place.create('ConfigMap', 'also-gone');
    await place.workload('web');
    await rig.backup('second', {});
    await place.remove('Deployment', 'web');
    await place.remove('ConfigMap', 'also-gone');
    const hard = { 'count/deployments.apps': '0' };
    await place.create('ResourceQuota', 'none', { spec: { hard } });
    await eventually(async () => expect((await place.get('ResourceQuota', 'none')).status.used).toEqual(hard));
    expect(await rig.restore('all', { backupName: 'second' })).toMatchObject({
      phase: 'PartiallyFailed',
      counts: { create: 1, fail: 1 },
      message: expect.stringMatching(/Failed: deployments.apps test-\w+\/web: .*exceeded quota/),
    });
  });

  test('it gains no right: what edit may not write is left out, and other namespaces are refused', async () => {
    await place.create('ResourceQuota', 'generous', { spec: { hard: { pods: '1000' } } });
    await rig.backup(backupName, {});
    await place.delete('ResourceQuota', 'generous');
    const { details } = await rig.restore('all', { backupName });
    expect(details).toContain(`leftOut resourcequotas ${place.namespace}/generous: the role edit may not write it`);
    expect(await place.list('ResourceQuota')).toEqual([]);

    const reaching = [
      { namespaceMapping: { [place.namespace]: 'kube-system' } },
      { from: { namespace: 'outrigger-system' } },
      { from: { cluster: 'sandbox' } },
      { includeClusterResources: true },
    ];
    for (const [index, spec] of reaching.entries())
      expect(await rig.restore(`reach-${index}`, { backupName, ...spec })).toMatchObject({ reason: 'InvalidSpec' });
  });

  test('a claim whose data was not restored is no success', async () => {
    await place.claim('data');
    await rig.backup('without', { snapshotVolumes: false });
    await rig.backup('with', {});
    const failure = async (name, backupName) => {
      const { phase, details } = await rig.restore(name, { backupName });
      expect(phase).toBe('PartiallyFailed');
      return details[0];
    };
    expect(await failure('exists', 'with')).toContain('data: it exists, so its data is not restored');

    await place.remove('PersistentVolumeClaim', 'data');
    await rig.clients.ec2.send(new DeleteSnapshotCommand({ SnapshotId: (await rig.snapshotIds())[0] }));
    expect(await failure('lost', 'with')).toMatch(/^fail persistentvolumeclaims .*its snapshot snap-\w+ is gone$/);
    expect(await namesOf(place, 'PersistentVolumeClaim')).toEqual([]);
    expect(await failure('empty', 'without')).toContain('the backup has no snapshot of it');
  });

  test('a StatefulSet is not started without its data, and a dry run says so too', async () => {
    await place.database();
    await rig.backup(backupName, {});
    await removeDatabase();
    await rig.clients.ec2.send(new DeleteSnapshotCommand({ SnapshotId: (await rig.snapshotIds())[0] }));
    for (const dryRun of [true, false])
      expect((await rig.restore(`dry-${dryRun}`, { backupName, dryRun })).details.slice(0, 2)).toEqual([
        expect.stringMatching(/^fail persistentvolumeclaims .* is gone$/),
        expect.stringMatching(/^fail statefulsets.apps .* without the data of data-db-0$/),
      ]);
    expect(await place.workloads()).toEqual([]);
  });

  test('a claim that was deleted under its pod comes back from the backup that was made then', async () => {
    await place.database();
    await place.delete('PersistentVolumeClaim', 'data-db-0');
    await rig.backup(backupName, {});
    await removeDatabase();
    expect(await rig.restore('all', { backupName })).toMatchObject({ phase: 'Completed' });
    expect((await place.bound('data-db-0')).spec.csi.volumeHandle).toBe((await rig.volumes())[0].VolumeId);
  });

  test("a selector takes its workloads' claims, restores no database, and is no success if it selects nothing", async () => {
    for (const name of ['uploads', 'unrelated']) await place.claim(name);
    await place.workload('files', {
      pod: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'uploads' } }] },
    });
    await place.rolledOut();
    const databases = [await createTable(place.namespace, `${rig.cluster.alias}/${place.namespace}`)];
    const selecting = (app) => ({ labelSelector: { matchLabels: { app } } });
    const { snapshots } = await rig.backup(backupName, { ...selecting('files'), databases });
    expect(snapshots).toEqual([expect.stringContaining('/uploads: '), expect.stringContaining('dynamoTable')]);
    await place.remove('Deployment', 'files');
    await place.remove('PersistentVolumeClaim', 'uploads');
    const status = await rig.restore('some', { backupName, ...selecting('files') });
    expect([status.phase, status.databases, (await rig.volumes()).length]).toEqual(['Completed', undefined, 1]);

    const nothing = { problems: ['The labelSelector selects nothing.'] };
    expect(await rig.backup('none', selecting('typo'))).toMatchObject(nothing);
    expect(await rig.restore('none', { backupName, ...selecting('typo') })).toMatchObject(nothing);
  });

  test('Deployments that were paused, or stuck in a rollout, serve what they served', async () => {
    const imageOf = (image) => ({ spec: { template: { spec: { containers: [{ name: 'app', image }] } } } });
    const serving = async () =>
      (await place.list('Pod'))
        .filter(({ status }) => status.containerStatuses?.[0].ready)
        .map(({ metadata, spec }) => `${metadata.labels.app} ${spec.containers[0].image}`)
        .sort();
    const expected = ['paused app:2', 'stuck app:1'];
    for (const name of ['paused', 'stuck']) await place.workload(name);
    await place.rolledOut();
    await place.patch('Deployment', 'paused', imageOf('app:2'));
    await place.patch('Deployment', 'stuck', imageOf('app:crash'));
    await place.rolledOut(['stuck']);
    await place.patch('Deployment', 'paused', { spec: { paused: true } });
    await eventually(async () => expect(await serving()).toEqual(expected));
    await rig.backup(backupName, {});

    await place.remove('Deployment', {}, 'Foreground');
    expect(await rig.restore('all', { backupName })).toMatchObject({ phase: 'Completed' });
    await eventually(async () => expect(await serving()).toEqual(expected));
  });

  test('databases are restored beside their originals, as they were made', async () => {
    const databases = await createDatabases(place.namespace, `${rig.cluster.alias}/${place.namespace}`);
    expect((await rig.backup(backupName, { databases })).snapshots).toHaveLength(3);
    const status = await rig.restore('all', { backupName }, '20s');
    expect(status.phase).toBe('Completed');
    const [cluster, instance, table] = status.databases.map((line) => /restored as (.*-restored-.*)$/.exec(line)[1]);

    const { DBClusters } = await rds.send(new DescribeDBClustersCommand({ DBClusterIdentifier: cluster }));
    expect(DBClusters[0]).toMatchObject({ Port: 5440, DBClusterMembers: [{ DBInstanceIdentifier: `${cluster}-1` }] });
    const classOf = async (DBInstanceIdentifier) =>
      (await rds.send(new DescribeDBInstancesCommand({ DBInstanceIdentifier }))).DBInstances[0].DBInstanceClass;
    expect([await classOf(`${cluster}-1`), await classOf(instance)]).toEqual(['db.r6g.large', 'db.t4g.small']);
    const Key = { id: { S: 'kept' } };
    expect((await dynamodb.send(new GetItemCommand({ TableName: table, Key }))).Item).toEqual(Key);
  });

  const flipped = (bytes) => Buffer.concat([bytes.subarray(0, -60), Buffer.of(bytes.at(-60) ^ 1), bytes.subarray(-59)]);
  test.each([
    ['a flipped bit near its end', 'first.tar.gz', flipped, 'do not match their checksum'],
    ['a cut archive', 'first.tar.gz', (bytes) => bytes.subarray(0, -1), 'and should have'],
    ['no archive', 'first.tar.gz', () => undefined, 'Its archive is missing'],
    ['a cut manifest', 'manifest.json', (bytes) => bytes.subarray(0, 99), 'Its manifest is not JSON'],
    ['a manifest of nothing', 'manifest.json', () => '{"format":1}', 'Its manifest has no proper id'],
  ])('a backup with %s is refused before anything is written', async (_, file, damage, cause) => {
    await drift();
    const { store, prefix } = rig.folder(backupName);
    const damaged = damage(await store.get(prefix + file));
    await (damaged ? store.put(prefix + file, damaged) : store.delete(prefix + file));
    const { phase, reason, message } = await rig.restore('all', { backupName });
    expect([phase, reason, writesToObjects(rig)]).toEqual(['Failed', 'BackupDamaged', []]);
    expect(message).toContain(cause);
    expect(message).toContain('Nothing was written.');
  });

  test('a backup that does not exist is named, with what to do', async () =>
    expect(await rig.restore('all', { backupName })).toMatchObject({
      reason: 'BackupNotFound',
      message: expect.stringContaining('no finished backup first. "outrigger backup list"'),
    }));

  test('a Backup and a Restore that are applied again do not run again, also in a cluster that replaces this one', async () => {
    await drift();
    await rig.restore('all', { backupName });
    await place.delete('ConfigMap', 'gone');
    const heir = new BackupsRig(place, { cluster: { predecessor: rig.cluster.alias } });
    for (const each of [rig, heir]) {
      await place.delete('Restore', 'all');
      expect(await each.restore('all', { backupName })).toMatchObject({ phase: 'Completed', reason: 'AlreadyRun' });
    }
    expect(await place.get('ConfigMap', 'gone')).toBeUndefined();
    expect(await heir.restore('anew', { backupName })).toMatchObject({ reason: 'Completed', counts: { create: 1 } });

    const { id } = await rig.statusOf('Backup', backupName);
    await place.delete('Backup', backupName);
    expect(await rig.backup(backupName, { includedResources: ['cm'] })).toMatchObject({ id, reason: 'AlreadyMade' });
    await place.delete('Backup', backupName);
    expect(await rig.backup(backupName, {})).toMatchObject({ phase: 'Failed', reason: 'NameTaken' });
  });

  test('a restore does not bring back Backups, Restores or runs', async () => {
    await rig.backup(backupName, {});
    await rig.restore('earlier', { backupName });
    await rig.backup('second', {});
    expect(await rig.contents('second')).toEqual(expect.arrayContaining(['Backup/first', 'Restore/earlier']));
    await place.clear();
    await rig.restore('all', { backupName: 'second' });
    expect([await namesOf(place, 'Backup'), await namesOf(place, 'Restore')]).toEqual([[], ['all']]);
  });

  test('work that one invocation cannot finish goes on in the next', async () => {
    const names = Array.from({ length: 120 }, (_, index) => `map-${index}`);
    await Promise.all(names.map((name) => place.create('ConfigMap', name, { metadata: { labels: { bulk: 'yes' } } })));
    await rig.backup(backupName, { labelSelector: { matchLabels: { bulk: 'yes' } } });
    await place.remove('ConfigMap', { labelSelector: 'bulk' });
    rig.intercept = async ({ method, path }) => method === 'POST' && path.endsWith('configmaps') && rig.pass('5s');
    const before = rig.telemetry.counts.Reconciles;
    expect(await rig.restore('all', { backupName })).toMatchObject({ phase: 'Completed', counts: { create: 120 } });
    expect(rig.telemetry.counts.Reconciles - before).toBeGreaterThan(3);
    expect(await namesOf(place, 'ConfigMap')).toEqual(expect.arrayContaining(names));
  });
});
