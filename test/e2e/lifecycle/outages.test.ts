import { clientOf } from '../../../sandbox/client.js';
import { logLines } from '../../../sandbox/logs.js';
import { outrigger } from '../../../sandbox/run.js';
import { mapConcurrently } from '../../../shared/collections.js';
import { DAY, MINUTE } from '../../../shared/time/duration.js';
import { Place } from '../../support/cluster.js';
import { eventually } from '../../support/eventually.js';
import { checkPair, checkStatus, conditionOf } from '../../support/invariants.js';
import { ownSandbox } from '../own-sandbox.js';

// In order, on a sandbox of its own.

const own = ownSandbox('outages');
const names = Array.from({ length: 100 }, (_, index) => `c${index}`);
let state, sandbox, place;

beforeAll(async () => {
  state = await own.start();
  sandbox = clientOf(state);
  place = await Place.create(state, 'sandbox', 'shop');
  await place.issuer();
});

afterAll(() => own.stop());

const cli = (command) => outrigger(state, command.split(' '));
const doctor = async () => (await cli('doctor')).stdout;

async function expectConverged(revision) {
  const certificates = await place.list('Certificate');
  certificates.forEach(checkStatus);
  const good = certificates.filter(
    (each) =>
      conditionOf(each, 'Ready')?.status === 'True' && each.status.observedGeneration === each.metadata.generation,
  );
  expect(good.filter(({ status }) => !revision || status.revision >= revision)).toHaveLength(names.length);
  const secrets = await place.list('Secret');
  expect(secrets.map((secret) => checkPair(secret).subjectAltName).sort()).toEqual(
    names.map((name) => `DNS:${name}.changed.example`).sort(),
  );
}

test('200 changes made through a bus outage, a watcher restart and an API server outage all converge', async () => {
  await sandbox.setFaults([{ action: 'events:PutEvents', status: 500, type: 'InternalException' }]);
  await mapConcurrently(names, 8, (name) => place.certificate(name));
  await place.setWatchers(0); // and with it goes all that it had buffered
  await mapConcurrently(names, 8, (name) =>
    place.patch('Certificate', name, { spec: { dnsNames: [`${name}.changed.example`] } }),
  );
  await sandbox.advance(MINUTE);
  expect(await place.list('Secret')).toEqual([]);

  // The API server goes down in the middle of the work.
  await sandbox.setFaults([]);
  const restarted = place.setWatchers(1);
  await eventually(async () => expect((await place.list('Secret')).length).toBeGreaterThan(10));
  await restarted;
  await sandbox.stopApiServer('sandbox');
  await sandbox.advance(MINUTE);
  await sandbox.startApiServer('sandbox');
  await eventually(async () => {
    await sandbox.advance(MINUTE);
    await expectConverged();
  });
});

test('an hour of outage, with every object due, queues at most three messages an object', async () => {
  await sandbox.advance(59 * DAY);
  await sandbox.stopApiServer('sandbox');
  const messages = () => logLines(own.folder, 'messages').filter((line) => line.includes('"kind":"Certificate"'));
  const before = messages().length;

  // Each object also gets an event, as from a watcher that saw it change just before the end.
  const { name } = (await sandbox.resources('AWS::Lambda::Function')).find(({ logicalId }) =>
    logicalId.startsWith('Certificates'),
  );
  await sandbox.advance(DAY);
  const event = async (each) =>
    JSON.stringify({
      source: 'outrigger.cluster.sandbox',
      'detail-type': 'Object Changed',
      time: await sandbox.now(),
      detail: { kind: 'Certificate', namespace: 'shop', name: each, correlationId: 'x' },
    });
  for (let start = 0; start < names.length; start += 10) {
    await sandbox.invoke(name, {
      Records: await Promise.all(
        names.slice(start, start + 10).map(async (each) => ({ messageId: each, body: await event(each) })),
      ),
    });
  }
  for (let minute = 0; minute < 60; minute++) await sandbox.advance(MINUTE);
  const queued = messages().length - before;
  expect(queued).toBeGreaterThanOrEqual(names.length);
  expect(queued).toBeLessThanOrEqual(3 * names.length);
});

test('meanwhile the API answers, says how old its knowledge is, and takes a pause', async () => {
  const { code, stdout, stderr } = await cli('get ocert');
  expect([code, stdout.trimEnd().split('\n').length, stderr]).toEqual([
    0,
    101,
    expect.stringContaining('sandbox has not been read since'),
  ]);
  expect(await cli('pause --cluster sandbox --for 1h')).toMatchObject({ code: 0 });
  expect(await cli('status')).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/does not answer[^]+sandbox is paused/),
  });
  expect(await doctor()).toMatch(/✗ Reachability .*does not answer.*\n +Fix: Set subnetIds.*\n +- Access entries/);
});

test('when the cluster is back, all that fell due is done', async () => {
  await sandbox.startApiServer('sandbox');
  await eventually(async () => {
    await sandbox.advance(MINUTE);
    await expectConverged(2);
  });
});

test('doctor finds a missing CRD, and then a missing access entry', async () => {
  await place.kubectl('delete crd clusterissuers.outrigger.dev');
  await eventually(async () => expect(await doctor()).toMatch(/✗ CRDs .*clusterissuers.outrigger.dev is not served/));

  const stack = 'outrigger-cluster-sandbox';
  const { template } = await sandbox.describeStack(stack);
  delete template.Resources.SweepAccess;
  await sandbox.deployStack(stack, template);
  await sandbox.advance(11 * MINUTE); // past the life of a token that the API server remembers
  expect(await doctor()).toMatch(/✗ Access entries +For the sweep function.*\n +Fix: .*outrigger:sweep/);
});
