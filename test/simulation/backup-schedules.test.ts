import { UnreachableError } from '../../shared/kube/errors.js';
import { BackupsRig } from '../support/backups-rig.js';
import { conditionOf } from '../support/invariants.js';

const KIND = 'BackupSchedule';
const template = { includedResources: ['configmaps', 'pvc'] };

let rig, place;
beforeEach(async () => ({ place } = rig = await BackupsRig.create()));

const schedule = (spec) => rig.start(KIND, 'job', { schedule: '0 * * * *', template, ...spec });
const status = () => rig.statusOf(KIND, 'job');
/** By the rest of their names. */
const stored = async () => Object.keys(await rig.stored()).map((name) => name.slice('job-2030'.length));

/** With no watcher, it takes a sweep each to make a Backup, to run it, to see that, and to act on it. */
async function after(duration) {
  for (const wait of [duration, '0s', '0s', '0s']) await rig.sweep(wait);
}

test('slots that were missed are reported once, and made up by one backup', async () => {
  await schedule();
  await after('3h30m');
  await after('1m');
  expect(await stored()).toEqual(['0101030000']);
  expect((await status()).missed).toMatch(/^3 slots from 2030-01-01T01:00:00Z passed without a backup/);
  expect(rig.notifications).toHaveLength(1);
});

test('a run that is stuck is timed out, reported and tried again, and leaves nothing', async () => {
  await place.claim('data');
  await schedule({ template: { ...template, timeout: '10m' } });
  rig.intercept = async ({ path }) => {
    if (path.endsWith('/configmaps')) throw new Error('Stuck');
  };
  await after('1h');
  await after('11m');
  expect(await status()).toMatchObject({ reason: 'BackupFailed', message: expect.stringContaining('by its timeout') });
  expect(rig.notifications).toHaveLength(1);
  rig.intercept = async () => {};
  await after('6m');
  expect(await status()).toMatchObject({ reason: 'Scheduled', lastGoodBackup: 'job-20300101010000-try2' });
  expect([await stored(), (await rig.snapshotIds()).length]).toEqual([['0101010000-try2'], 1]);
});

test('a run that is still going does not block the next', async () => {
  await place.claim('data');
  await schedule();
  rig.snapshots.pendingFor = '3h';
  for (const wait of ['1h', '1h']) await after(wait);
  expect(Object.values(await rig.stored())).toEqual(['Unfinished', 'Unfinished']);
  expect(await rig.snapshotIds()).toHaveLength(2);
});

test('retention leaves no orphan snapshot, and spares the last good backup however many fail after it', async () => {
  await place.claim('data');
  await schedule({ retention: { last: 2 }, template: { ...template, ttl: '3h' } });
  for (let hours = 0; hours < 3; hours++) await after('1h');
  expect(await stored()).toEqual(['0101020000', '0101030000']);
  expect([(await rig.snapshotIds()).length, (await place.list('Backup')).length]).toEqual([2, 2]);

  await place.patch(KIND, 'job', { spec: { template: { includedResources: ['pvc', 'secerts'] } } });
  for (let hours = 0; hours < 4; hours++) await after('1h');
  expect(await stored()).toEqual(['0101030000', '0101060000', '0101070000']);
  expect(await rig.snapshotIds()).toHaveLength(3);
  expect(await rig.restore('newest', { scheduleName: 'job', dryRun: true })).toMatchObject({
    backup: expect.stringMatching(/030000$/),
  });
});

test('retention spares a backup that is in use, and those of an earlier cluster of the same name', async () => {
  await schedule({ retention: { last: 1 } });
  await after('1h');
  const earlier = rig.folder('job-20300101010000');
  for (const file of ['inventory.json', 'manifest.json'])
    await earlier.write(file, { ...(await earlier.read(file)), clusterId: 'that-of-the-one-before' });
  await after('1h');
  await rig.start('Restore', 'slow', {
    scheduleName: 'job',
    existingResourcePolicy: 'update',
    guardrails: { approval: 'Required' },
  });
  for (const wait of ['1h', '1h']) await after(wait);
  expect(await stored()).toEqual(['0101010000', '0101020000', '0101040000']);

  await rig.api('approve', { plan: (await rig.statusOf('Restore', 'slow')).plan.id });
  expect(await rig.end('Restore', 'slow')).toMatchObject({ phase: 'Completed' });
  await after('1m');
  expect(await stored()).toEqual(['0101010000', '0101040000']);
});

test('an RPO breach is counted for the alarm even when the cluster is gone', async () => {
  const breachesAfter = async (wait) => {
    rig.telemetry.counts.RpoBreaches = undefined;
    await rig.sweep(wait);
    return rig.telemetry.counts.RpoBreaches;
  };
  await schedule({ rpo: '90m' });
  await after('1h');
  rig.intercept = () => Promise.reject(new UnreachableError('There is no such cluster'));
  expect([await breachesAfter('85m'), await breachesAfter('15m')]).toEqual([0, 1]);

  rig.intercept = async () => {};
  await after('10m');
  expect(await breachesAfter('1m')).toBe(0);
});

test('a suspended schedule makes no backup, and says when its RPO is breached', async () => {
  await schedule({ rpo: '90m', suspend: true });
  await after('2h');
  expect(await stored()).toEqual([]);
  expect(conditionOf(await status().then((each) => ({ status: each })), 'WithinRpo')).toMatchObject({
    reason: 'RpoBreached',
    message: expect.stringContaining('is suspended'),
  });
});

test('it drills its newest good backup, reports the time, and tells people of a drill that fails', async () => {
  await schedule({ drill: { schedule: '30 * * * *' } });
  for (const wait of ['1h', '30m']) await after(wait);
  expect(await status()).toMatchObject({
    reason: 'Scheduled',
    lastDrill: 'job-20300101013000-drill',
    restoreTime: '0s',
  });

  await after('30m');
  const { store, archiveKey } = rig.folder('job-20300101020000');
  await store.put(archiveKey, 'rotten');
  await after('30m');
  expect(await status()).toMatchObject({ reason: 'DrillFailed', message: expect.stringContaining('is damaged') });
  await rig.sweep();
  expect(rig.telemetry.counts.DrillsFailed).toBeGreaterThan(0);
  expect([...rig.notifications, ...rig.alerts]).toHaveLength(1);
});

test('deleting it keeps its backups', async () => {
  await schedule({ retention: { last: 1 } });
  await after('1h');
  await place.delete(KIND, 'job');
  await after('2h');
  expect([await stored(), (await place.list('Backup')).length]).toEqual([['0101010000'], 1]);
});
