import { DeleteSnapshotCommand } from '@aws-sdk/client-ec2';
import { BackupsRig } from '../support/backups-rig.js';
import { createTable } from '../support/databases.js';

const backupName = 'first';
const namesOf = async (place, kind) => (await place.list(kind)).map(({ metadata }) => metadata.name);
const writesToObjects = (rig) => rig.writes.filter((write) => !/outrigger\.dev|events|accessreviews/.test(write));

describe("the platform's", () => {
  let rig, tenant;
  beforeEach(async () => ({ tenant } = rig = await BackupsRig.ofThePlatform()));
  afterEach(() => rig.dismiss());
  const backUp = (spec) => rig.backup(backupName, { includedNamespaces: [tenant.namespace], ...spec });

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

  test('a StatefulSet is not started without its data, and a dry run says so too', async () => {
    await place.database();
    await rig.backup(backupName, {});
    await rig.removeDatabase();
    await rig.clients.ec2.send(new DeleteSnapshotCommand({ SnapshotId: (await rig.snapshotIds())[0] }));
    for (const dryRun of [true, false])
      expect((await rig.restore(`dry-${dryRun}`, { backupName, dryRun })).details.slice(0, 2)).toEqual([
        expect.stringMatching(/^fail persistentvolumeclaims .* is gone$/),
        expect.stringMatching(/^fail statefulsets.apps .* without the data of data-db-0$/),
      ]);
    expect(await place.workloads()).toEqual([]);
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

  const flipped = (bytes) => Buffer.concat([bytes.subarray(0, -60), Buffer.of(bytes.at(-60) ^ 1), bytes.subarray(-59)]);
  test.each([
    ['a flipped bit near its end', 'first.tar.gz', flipped, 'do not match their checksum'],
    ['a cut archive', 'first.tar.gz', (bytes) => bytes.subarray(0, -1), 'and should have'],
    ['no archive', 'first.tar.gz', () => undefined, 'Its archive is missing'],
    ['a cut manifest', 'manifest.json', (bytes) => bytes.subarray(0, 99), 'Its manifest is not JSON'],
    ['a manifest of nothing', 'manifest.json', () => '{"format":1}', 'Its manifest has no proper id'],
  ])('a backup with %s is refused before anything is written', async (_, file, damage, cause) => {
    await rig.drift(backupName);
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
    await rig.drift(backupName);
    const spec = { backupName, existingResourcePolicy: 'none' };
    await rig.restore('all', spec);
    await place.delete('ConfigMap', 'gone');
    const heir = new BackupsRig(place, { cluster: { predecessor: rig.cluster.alias } });
    for (const each of [rig, heir]) {
      await place.delete('Restore', 'all');
      expect(await each.restore('all', spec)).toMatchObject({ phase: 'Completed', reason: 'AlreadyRun' });
    }
    expect(await place.get('ConfigMap', 'gone')).toBeUndefined();
    expect(await heir.restore('again', spec)).toMatchObject({ reason: 'Completed', counts: { create: 1 } });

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
