import { DeleteSnapshotCommand } from '@aws-sdk/client-ec2';
import { GetItemCommand } from '@aws-sdk/client-dynamodb';
import { DescribeDBClustersCommand, DescribeDBInstancesCommand } from '@aws-sdk/client-rds';
import { createApplication, fieldsIn, JOB, LARGEST, LONG_NAME, removeWidgetKind } from '../support/application.js';
import { BackupsRig } from '../support/backups-rig.js';
import { createDatabases, dynamodb, rds } from '../support/databases.js';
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

  test('a node port that another Service has taken since is chosen again', async () => {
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
          name: 'guard.example.com',
          sideEffects: 'None',
          admissionReviewVersions: ['v1'],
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
        apiVersion: 'discovery.k8s.io/v1',
        kind: 'EndpointSlice',
        addressType: 'IPv4',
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
});

describe("a tenant's", () => {
  let rig, place;
  beforeEach(async () => ({ place } = rig = await BackupsRig.create()));

  test('a dry run lists create, skip and conflict and changes nothing, and the real run does as it said', async () => {
    await rig.drift(backupName);
    const preview = await rig.restore('preview', { backupName, dryRun: true });
    expect(preview).toMatchObject({ phase: 'PartiallyFailed', message: expect.stringContaining('A dry run') });
    const accepting = { backupName, dryRun: true, existingResourcePolicy: 'none' };
    expect(await rig.restore('accepting', accepting)).toMatchObject({ phase: 'Completed', reason: 'DryRun' });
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
    await rig.drift(backupName);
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
    await rig.drift(backupName);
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

  test('a claim that was deleted under its pod comes back from the backup that was made then', async () => {
    await place.database();
    await place.delete('PersistentVolumeClaim', 'data-db-0');
    await rig.backup(backupName, {});
    await rig.removeDatabase();
    expect(await rig.restore('all', { backupName })).toMatchObject({ phase: 'Completed' });
    expect((await place.bound('data-db-0')).spec.csi.volumeHandle).toBe((await rig.volumes())[0].VolumeId);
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
});
