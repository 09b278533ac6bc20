import { failedContainment } from '../../functions/containment/run/alert.js';
import { ContainmentRig, web } from '../support/containment-rig.js';
import { CALLER } from '../support/rig.js';
import { LEAP_DAY } from '../support/runbook-steps.js';
import { installSyncKinds, syncOf } from '../support/syncs.js';

let rig, place;

beforeEach(async () => {
  rig = await ContainmentRig.create({ cluster: { grants: [{ namespaces: ['*'], syncs: ['*'] }] } });
  place = rig.place;
  await installSyncKinds(place);
  await rig.webWithConfig();
  await syncOf(place, 'Kustomization', 'shop', ['web']);
});

const isSuspended = async () => (await place.get('Kustomization', 'shop')).spec.suspend ?? false;
const isPaging = async (run) => failedContainment.lasts((await rig.record(run, 'RunbookRun')).state, rig.clock());

/** An alarm fires under app:2. Gives the name of the run that rolls it back. */
async function rollBack(moreSteps = [], spec = {}) {
  await rig.alarm('errors', 'OK');
  await rig.runbook('book', { triggers: [{ alarm: 'errors' }], steps: [{ rollback: web }, ...moreSteps], ...spec });
  await rig.prove();
  await rig.deploy('app:2');
  await rig.alarm('errors', 'ALARM');
  return (await rig.runs())[0].metadata.name;
}

test('resolve releases the sync, keeps the rollback, and leaves nothing to undo', async () => {
  const run = await rollBack([], { onRecovery: 'Undo' });
  await rig.reach(['Succeeded']);
  expect(await isSuspended()).toBe(true);
  await rig.resolve(run, { reason: 'Reverted in Git' });

  expect([await isSuspended(), await rig.image()]).toEqual([false, 'app:1']);
  const { phase, holds, isInForce, timeline } = await rig.statusOf(run);
  expect([phase, holds, isInForce]).toEqual(['Resolved', undefined, false]);
  expect(timeline.at(-1).message).toContain(`Resolved. ${CALLER} resolved the run (Reverted in Git).`);
  expect(await place.ready(run, 'RunbookRun')).toMatchObject({ status: 'True' });
  await expect(rig.undo(run)).rejects.toMatchObject({ code: 'NothingToUndo' });
  await expect(rig.resolve(run)).rejects.toMatchObject({ code: 'NothingToResolve' });

  await rig.alarm('errors', 'OK');
  await rig.sweep('10m');
  expect([await rig.phases(), await rig.image()]).toEqual([['Resolved'], 'app:1']);
});

test('an alarm that fires again after resolve starts a run with no cooldown', async () => {
  const run = await rollBack();
  await rig.reach(['Succeeded']);
  await rig.alarm('errors', 'OK');
  await rig.resolve(run);
  await rig.deploy('app:2');
  await rig.alarm('errors', 'ALARM');
  await rig.reach(['Resolved', 'Succeeded']);
  expect([await isSuspended(), await rig.image()]).toEqual([true, 'app:1']);
});

test('resolve ends the page of a failed run', async () => {
  const run = await rollBack([{ verify: { checks: [{ alarm: 'errors' }], within: '10s' } }]);
  await rig.reach(['Failed']);
  await rig.sweep('2h');
  expect(await isPaging(run)).toBe(true);
  await rig.resolve(run);
  expect([await isPaging(run), await isSuspended()]).toEqual([false, false]);
  expect(await rig.statusOf(run)).toMatchObject({ phase: 'Resolved', failure: expect.stringContaining('within 10s') });
});

test('resolve stops a run that is under way', async () => {
  const run = await rollBack([{ wait: '5m' }, { scale: { ...web, replicas: 7 } }]);
  await rig.resolve(run);
  await rig.sweep('10m');
  const { phase, failure } = await rig.statusOf(run);
  expect([phase, failure, await isSuspended(), await rig.image()]).toEqual(['Resolved', undefined, false, 'app:1']);
  expect((await place.get('Deployment', 'web')).spec.replicas).toBe(1);
});

test('resolve withdraws a plan that waits for approval', async () => {
  const run = await rollBack([], { guardrails: { approval: 'Required' } });
  expect((await rig.api('plans')).items).toHaveLength(1);
  await rig.resolve(run);
  expect([await rig.phases(), (await rig.api('plans')).items, await rig.image()]).toEqual([['Resolved'], [], 'app:2']);
});

test('resolve ends the holds that no sync would end, but leaves a pod isolated', async () => {
  await place.create('CronJob', 'report', { spec: LEAP_DAY });
  const steps = [{ isolate: web }, { suspendCronJob: { name: 'report' } }, { scale: { ...web, replicas: 0 } }];
  await rig.runbook('book', { steps });
  const run = await rig.run('book');
  await rig.reach(['Succeeded']);
  await rig.resolve(run);
  expect((await place.get('CronJob', 'report')).spec.suspend).toBe(false);
  expect((await place.get('Deployment', 'web')).spec.replicas).toBe(1);
  expect(await rig.statusOf(run)).toMatchObject({ phase: 'Resolved', holds: [expect.stringContaining('is isolated')] });
});

test.each(['clears', 'is resolved'])('resolve keeps a hold until a later incident that needs it %s', async (end) => {
  const isJobSuspended = async () => (await place.get('CronJob', 'report')).spec.suspend;
  await place.create('CronJob', 'report', { spec: LEAP_DAY });
  for (const alarm of ['errors', 'load']) {
    await rig.alarm(alarm, 'OK');
    await rig.runbook(alarm, { triggers: [{ alarm }], steps: [{ suspendCronJob: { name: 'report' } }] });
    await rig.alarm(alarm, 'ALARM');
    await rig.sweep('1m');
  }
  const [first, second] = (await rig.runs()).map(({ metadata }) => metadata.name);
  await rig.resolve(first);
  await rig.sweep('10m');
  expect([await rig.phases(), await isJobSuspended()]).toEqual([['Resolving', 'Succeeded'], true]);
  expect((await place.ready(first, 'RunbookRun')).message).toContain(second);

  await (end === 'clears' ? rig.alarm('load', 'OK') : rig.resolve(second));
  await rig.sweep('2m');
  expect([(await rig.phases())[0], await isJobSuspended()]).toEqual(['Resolved', false]);
});

test('a pause keeps the holds until it ends, and the answer says so', async () => {
  const run = await rollBack();
  await rig.reach(['Succeeded']);
  await rig.command('pause', 'book', { reason: 'Freeze' });
  expect((await rig.resolve(run)).message).toMatch(/Its holds stay while it is paused .*Freeze/);
  expect([await rig.phases(), await isSuspended()]).toEqual([['Resolving'], true]);
  await expect(rig.undo(run)).rejects.toMatchObject({ code: 'NothingToUndo' });
  await rig.command('resume', 'book');
  await rig.sweep('1m');
  expect([await rig.phases(), await isSuspended()]).toEqual([['Resolved'], false]);
});

test('evidence outlasts its run, and each reading is audited', async () => {
  const run = await rollBack();
  await rig.reach(['Succeeded']);
  await place.delete('RunbookRun', run);
  await rig.sweep('1m');
  const { subjects } = await rig.evidence(run);
  expect(subjects).toMatchObject([{ subject: 'Deployment web', logs: [{ container: 'app' }] }]);
  expect(subjects[0].lastChanges[0]).toContain('runs app:2');
  expect(await rig.audit()).toContainEqual(expect.objectContaining({ action: 'readEvidence', actor: CALLER }));
  await expect(rig.evidence('book-0000')).rejects.toMatchObject({ status: 404, code: 'NoEvidence' });
});
