import { DeleteSnapshotCommand, DescribeSnapshotsCommand } from '@aws-sdk/client-ec2';
import fc from 'fast-check';
import { cannotBeSaved, dataOf, hasData, isOnVolume, objectOf, overwrite, uninstall } from './applications.js';
import { build, check, filter, namespaces, takes, TIMEOUT } from './cases.js';

// These compare what an application reads with what it had written. They never read a message.

const ACCIDENTS = {
  async 'everything is lost'({ rig, places }) {
    for (const place of places) await rig.removeNamespace(place);
    for (const { metadata } of await rig.place.list('PersistentVolume'))
      await rig.place.remove('PersistentVolume', metadata.name);
    await rig.loseAurora();
  },
  async 'the applications are uninstalled'({ rig, apps }) {
    for (const app of apps) await uninstall(rig, app.place, app, true);
  },
  async 'the data is spoilt'({ rig, apps }) {
    for (const app of apps) await overwrite(rig, app.place, app, 'spoilt');
  },
  async 'the data is spoilt, and the applications are uninstalled'({ rig, apps }) {
    for (const app of apps)
      await overwrite(rig, app.place, app, 'spoilt').then(() => uninstall(rig, app.place, app, false));
  },
  async 'the applications and the snapshots are deleted'(estate) {
    const { rig } = estate;
    await ACCIDENTS['the applications are uninstalled'](estate);
    for (const { SnapshotId } of (await rig.clients.ec2.send(new DescribeSnapshotsCommand({}))).Snapshots)
      await rig.clients.ec2.send(new DeleteSnapshotCommand({ SnapshotId }));
    rig.postgres.rds.snapshots.clear();
  },
};
/** After these, nothing stands in the way of a restore. */
const CLEAN_LOSSES = ['everything is lost', 'the applications are uninstalled'];

const roundTrip = fc.record({
  namespaces,
  backupFilter: filter,
  restoreFilter: filter,
  isTenant: fc.boolean(),
  accident: fc.constantFrom(...Object.keys(ACCIDENTS), ...CLEAN_LOSSES),
  isMapped: fc.boolean(),
  isOverwriting: fc.boolean(),
});

async function backUp({ rig, places, apps }, { backupFilter, isTenant }) {
  const [author, scope] = isTenant ? [rig.in(places[0]), places.slice(0, 1)] : [rig, places];
  const reach = isTenant ? {} : { includedNamespaces: scope.map(({ namespace }) => namespace) };
  const status = await author.backup('first', { ...reach, ...backupFilter });
  const taken = apps.filter((app) => scope.includes(app.place) && takes(backupFilter, app));
  const lacking = [...new Set(taken.filter(cannotBeSaved).map(({ place }) => place.namespace))];
  if (lacking.length > 0) {
    expect(status.phase).toBe('PartiallyFailed');
    expect(status.incompleteNamespaces).toEqual(expect.arrayContaining(lacking));
  }
  // A filter can take a pod or a ReplicaSet of an application without the application.
  const mayLack = apps.some((app) => scope.includes(app.place) && cannotBeSaved(app));
  if (!mayLack && taken.length > 0) expect(status.phase).toBe('Completed');
  return { status, taken, scope };
}

test(
  'a backup and a restore are Completed only if the applications get their data back, and then they are',
  async () => {
    const property = fc.asyncProperty(roundTrip, async (given) => {
      const estate = await build(given.namespaces);
      const { rig } = estate;
      const { status: backup, taken, scope } = await backUp(estate, given);
      await ACCIDENTS[given.accident](estate);

      const { isTenant, isMapped, isOverwriting, restoreFilter, accident } = given;
      const isOwnRestore = isTenant && !isMapped && accident !== 'everything is lost';
      const targetOf = ({ namespace }) => rig.placeOf(isMapped ? `${namespace}-copy` : namespace);
      const restore = await (isOwnRestore ? rig.in(scope[0]) : rig).restore('back', {
        backupName: 'first',
        ...restoreFilter,
        from: isTenant && !isOwnRestore ? { namespace: scope[0].namespace } : undefined,
        namespaceMapping: isMapped
          ? Object.fromEntries(scope.map((each) => [each.namespace, targetOf(each).namespace]))
          : undefined,
        existingResourcePolicy: isOverwriting ? 'update' : undefined,
      });

      const restored = taken.filter((app) => takes(restoreFilter, app) && hasData(app));
      const found = [];
      for (const app of restored) found.push(await dataOf(rig, targetOf(app.place), app));
      if (restore.phase === 'Completed') expect(found).toEqual(restored.map(({ text }) => text));

      // Whatever the phase, no application is started on a new, empty volume or database.
      for (const [index, app] of restored.entries())
        if ((isOnVolume(app) || app.kind === 'PostgresDatabase') && (await objectOf(targetOf(app.place), app)))
          expect([app.name, found[index]]).not.toEqual([app.name, '']);

      const isUnhindered = backup.phase === 'Completed' && CLEAN_LOSSES.includes(accident);
      if (isUnhindered) expect(found).toEqual(restored.map(({ text }) => text));
      if (isUnhindered && Object.keys(restoreFilter).length === 0)
        expect(restore).toMatchObject({ phase: 'Completed' });
    });
    await check(property, 40);
  },
  TIMEOUT,
);
