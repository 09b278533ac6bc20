import { DescribeSnapshotsCommand } from '@aws-sdk/client-ec2';
import fc from 'fast-check';
import { objectsOf } from '../../../functions/backups/tar.js';
import { DAY } from '../../../shared/time/duration.js';
import { cannotBeSaved, deploy, hasData, uninstall } from './applications.js';
import { build, check, namespaces, TIMEOUT } from './cases.js';

const history = fc.record({
  namespaces,
  isTenant: fc.boolean(),
  policy: fc.constantFrom({ retention: { last: 1 } }, { retention: { last: 1, weekly: 2 } }, { ttl: '1h' }),
  events: fc.array(
    fc.record({
      what: fc.constantFrom('nothing', 'uninstall', 'uninstall', 'reinstall', 'delete the namespace', 'EC2 refuses'),
      whom: fc.nat(5),
      days: fc.constantFrom(1, 1, 9, 20),
    }),
    { minLength: 2, maxLength: 4 },
  ),
});

/** All the text in the snapshots of EBS and Aurora, and in the archives. */
async function everythingStored(rig) {
  const { Snapshots } = await rig.clients.ec2.send(new DescribeSnapshotsCommand({}));
  const texts = Snapshots.map(({ SnapshotId }) => rig.world.volumeContents.read(SnapshotId));
  texts.push(...[...rig.postgres.rds.snapshots.values()].map(({ data }) => data));
  for (const backup of await rig.home.repository.list('')) {
    const folder = rig.home.repository.folderOf(backup);
    const [manifest, bytes] = [await folder.manifest(), await folder.store.get(folder.archiveKey)];
    for (const { type, offset, length } of manifest?.chunks ?? [])
      if (type?.kind === 'Secret' || type?.kind === 'PayRun')
        for (const { data, status } of await objectsOf(bytes.subarray(offset, offset + length)))
          texts.push(data?.text ? atob(data.text) : (status?.text ?? ''));
  }
  return texts.join('\n');
}

const isObject = ({ kind }) => kind === 'Secret' || kind === 'PayRun';

test(
  'retention keeps the last copy of whatever has disappeared for 30 days, and then lets it go',
  async () => {
    const property = fc.asyncProperty(
      history,
      async ({ namespaces: given, isTenant, policy: { retention, ttl }, events }) => {
        const { rig, places, apps } = await build(isTenant ? given.slice(0, 1) : given);
        const spec = {
          schedule: '0 0 * * *',
          retention,
          template: { ttl, includedNamespaces: isTenant ? undefined : ['team-*'] },
        };
        await rig.world.newPlace('team-lasting');
        await (isTenant ? places[0] : rig.place).create('BackupSchedule', 'nightly', { spec });
        await rig.settle();
        await rig.settle('1d');

        const lose = (app) => (app.lostAt ??= rig.now.getTime());
        for (const { what, whom, days } of events) {
          const present = apps.filter(({ lostAt }) => lostAt === undefined);
          const app = present[whom % present.length];
          const before = await everythingStored(rig);
          for (const each of present) each.wasSaved ||= before.includes(each.text);
          if (app && (what === 'uninstall' || what === 'reinstall'))
            await uninstall(rig, app.place, app, true).then(() => lose(app));
          if (app && what === 'reinstall' && !cannotBeSaved(app) && !/share/.test(app.volume)) {
            const successor = { ...app, text: `new data, number ${apps.length}`, lostAt: undefined, wasSaved: false };
            apps.push(successor);
            await deploy(rig, app.place, successor, successor.text);
          }
          if (app && what === 'delete the namespace' && !isTenant) {
            await rig.removeNamespace(app.place);
            present.filter(({ place }) => place === app.place).forEach(lose);
          }
          rig.interceptAws = async (name) => {
            if (what === 'EC2 refuses' && name === 'CreateSnapshotCommand')
              throw Object.assign(new Error('No.'), {
                name: 'SnapshotLimitExceeded',
                $metadata: { httpStatusCode: 400 },
              });
          };
          await rig.settle(`${days}d`);

          const stored = await everythingStored(rig);
          // Objects are kept by kind: one is the last of its kind only when no other is left in its namespace.
          const hasPeer = (one) =>
            apps.some(
              (other) =>
                other !== one &&
                other.place === one.place &&
                (other.kind === one.kind || (one.kind === 'Secret' && other.kind === 'PostgresDatabase')),
            );
          const owed = apps.filter(
            (each) =>
              each.wasSaved &&
              hasData(each) &&
              (each.lostAt === undefined || (rig.now - each.lostAt < 30 * DAY && !(isObject(each) && hasPeer(each)))),
          );
          expect(owed.filter(({ text }) => !stored.includes(text)).map(({ text }) => text)).toEqual([]);
        }
        if (apps.some((app) => app.wasSaved && app.lostAt !== undefined && !isObject(app) && hasData(app)))
          expect(rig.notifications.map(({ attributes }) => attributes.type)).toContain('Backup');

        // Partial or whole, they do not pile up. The last whole one of each namespace may stay besides.
        rig.interceptAws = async () => {};
        for (const wait of ['1d', '31d', '8d']) await rig.settle(wait);
        expect((await rig.home.repository.list('')).length).toBeLessThanOrEqual(
          (retention?.weekly ? 4 : 2) + places.length,
        );
      },
    );
    await check(property, 10);
  },
  TIMEOUT,
);
