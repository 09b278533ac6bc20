import { DeleteSnapshotCommand } from '@aws-sdk/client-ec2';
import { RdsClusters } from '../../functions/backups/snapshots/rds-clusters.js';
import { RdsInstances } from '../../functions/backups/snapshots/rds-instances.js';
import { refusal } from '../support/aws/operations.js';
import { BackupsRig } from '../support/backups-rig.js';
import { EstateRig } from '../support/estate-rig.js';
import { SETTINGS } from '../support/settings.js';

const ACCOUNT = '999999999999';
const roleArn = `arn:aws:iam::${ACCOUNT}:role/outrigger-copies`;
const { region } = SETTINGS.backupCopies;
const COPIED = { includedNamespaces: ['shop'], copyToSecondRegion: true };

let rig, shop;
const countsOf = () =>
  Promise.all(
    [rig.clients, rig.clientsIn(region), rig.clientsIn(region, ACCOUNT)].map(
      async (each) => (await rig.snapshotIds(each)).length,
    ),
  );

beforeEach(async () => {
  rig = EstateRig.create({ roleArn });
  shop = await rig.world.newPlace('shop');
  await shop.database();
  await rig.write(shop, 'data-db-0', 'orders');
});

test("the other account restores from its own copies, when all of the first account's are gone", async () => {
  expect([(await rig.backup('first', COPIED)).phase, await countsOf()]).toEqual(['Completed', [1, 1, 1]]);
  await rig.removeNamespace(shop);
  await rig.folder('first').remove((await rig.folder('first').files()).keys());
  for (const clients of [rig.clients, rig.clientsIn(region)])
    for (const SnapshotId of await rig.snapshotIds(clients))
      await clients.ec2.send(new DeleteSnapshotCommand({ SnapshotId }));

  const heir = new BackupsRig(rig.place, { home: SETTINGS.backupCopies, account: ACCOUNT });
  const spec = { backupName: 'first', from: { cluster: rig.cluster.alias } };
  const { phase } = await heir.restore('back', spec);
  await rig.world.controllers.settle();
  expect([phase, await rig.contentOf(shop, 'data-db-0')]).toEqual(['Completed', 'orders']);
});

test('the copies go with their backup', async () => {
  await rig.backup('first', { ...COPIED, ttl: '1h' });
  await rig.settle('2h');
  expect([await countsOf(), await rig.stored(rig.copies)]).toEqual([[0, 0, 0], {}]);
});

test('a copy that the other account does not get is reported on both sides, and the original still restores', async () => {
  rig.interceptAws = async (name) => {
    if (name === 'ModifySnapshotAttributeCommand') throw refusal('UnauthorizedOperation', 'No.', 403);
  };
  expect(await rig.backup('first', COPIED)).toMatchObject({
    phase: 'PartiallyFailed',
    problems: [expect.stringContaining('has no copy in the other account')],
  });
  expect(await rig.stored(rig.copies)).toEqual({ first: 'PartiallyFailed' });
  await rig.removeNamespace(shop);
  expect([(await rig.restore('back', { backupName: 'first' })).phase, await rig.contentOf(shop, 'data-db-0')]).toEqual([
    'Completed',
    'orders',
  ]);
});

test.each([
  [RdsClusters, 'ModifyDBClusterSnapshotAttributeCommand', 'DBClusterSnapshotIdentifier'],
  [RdsInstances, 'ModifyDBSnapshotAttributeCommand', 'DBSnapshotIdentifier'],
])('%p shares a snapshot with that account alone', async (Driver, name, field) => {
  const sent = [];
  await new Driver({ send: async (command) => sent.push([command.constructor.name, command.input]) }).share(
    'copy',
    ACCOUNT,
  );
  expect(sent).toEqual([[name, { [field]: 'copy', AttributeName: 'restore', ValuesToAdd: [ACCOUNT] }]]);
});
