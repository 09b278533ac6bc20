import { ContainmentRig, web } from '../support/containment-rig.js';
import { eventually, nextSecond } from '../support/eventually.js';

let rig, place;

const runbook = (step = { rollback: web }, spec = {}) =>
  rig.runbook('book', { triggers: [{ alarm: 'errors' }], steps: [step], cooldown: '0s', ...spec });
const config = async () => (await place.get('ConfigMap', 'web')).data;
const lastRun = async () => (await rig.runs()).at(-1);

beforeEach(async () => {
  rig = await ContainmentRig.create();
  place = rig.place;
  await rig.webWithConfig();
  await rig.alarm('errors', 'OK');
});

test('with no healthy revision yet, Ready says so, and what it waits for', async () => {
  await runbook();
  expect(await place.ready('book', 'Runbook')).toMatchObject({
    reason: 'NoHealthyRevision',
    message: expect.stringContaining('it must run well until 2030-01-01T00:10:01Z'),
  });
  await rig.sweep('10m');
  expect(await place.ready('book', 'Runbook')).toMatchObject({ status: 'True' });
});

test('a revision that never came up is not recorded, and a run then takes no step', async () => {
  await rig.deploy('app:crash');
  await runbook();
  await rig.sweep('2d');
  await rig.alarm('errors', 'ALARM');
  expect((await lastRun()).status).toMatchObject({
    phase: 'Failed',
    failure: expect.stringContaining('no healthy revision'),
  });
});

test('a ConfigMap that lost a key before the Runbook was applied is not recorded', async () => {
  await place.patch('ConfigMap', 'web', { data: { mode: null } });
  await runbook();
  await rig.prove();
  expect((await place.ready('book', 'Runbook')).message).toContain('so restart it');
});

describe('with a healthy revision', () => {
  beforeEach(async () => {
    await runbook();
    await rig.prove();
  });

  test('two bad deploys in a row go back to it, with evidence first, and the undo goes forward again', async () => {
    await rig.deploy('app:2'); // its pods are Ready, and its users get errors
    await rig.sweep('5m');
    await rig.deploy('app:crash');
    await rig.alarm('errors', 'ALARM');
    await rig.reach(['Succeeded']);
    expect(await rig.image()).toBe('app:1');

    const { metadata, status } = await lastRun();
    const actions = (await rig.audit()).map(({ action }) => action);
    expect(actions.slice(1)).toEqual([
      'startRun',
      'recordEvidence',
      'proposePlan',
      'startPlan',
      'restoreTemplate',
      'endPlan',
    ]);
    expect(status.evidence).toEqual(
      expect.arrayContaining([expect.stringContaining('runs app:crash'), expect.stringContaining('CrashLoopBackOff')]),
    );
    const [evidence] = JSON.parse(rig.archive.get(`evidence/${rig.owner}/${metadata.name}.json`)).content.subjects;
    expect(evidence.events).toContainEqual(expect.objectContaining({ reason: 'ScalingReplicaSet' }));

    await rig.undo(metadata.name);
    expect([await rig.phases(), await rig.image()]).toEqual([['Undone'], 'app:crash']);
    await expect(rig.undo(metadata.name)).rejects.toMatchObject({ code: 'NothingToUndo' });
  });

  test('a rollback that is repeated, after a crash or by a second alarm, goes no further back', async () => {
    await rig.deploy('app:2');
    await rig.prove();
    await rig.deploy('app:3');
    rig.killAfter(({ name }) => /^PATCH .*deployments/.test(name));
    await expect(rig.alarm('errors', 'ALARM')).rejects.toThrow('Killed');
    await rig.sweep('2m');
    await rig.reach(['Succeeded']);
    for (const value of ['OK', 'ALARM']) await rig.alarm('errors', value);

    expect([await rig.phases(), await rig.image(), await place.rolls()]).toEqual([
      ['Succeeded', 'Succeeded'],
      'app:2',
      { web: 3 },
    ]);
    expect((await lastRun()).status.idleSteps).toEqual(['Deployment web already runs its last healthy revision.']);
  });

  test('a revision under which the alarm fired does not become the healthy one when the alarm falls quiet', async () => {
    await rig.command('pause', 'book');
    await rig.deploy('app:2');
    await rig.alarm('errors', 'ALARM');
    await rig.sweep('1h');
    await rig.alarm('errors', 'OK');
    await rig.sweep('8h');
    await rig.command('resume', 'book');
    await rig.alarm('errors', 'ALARM');
    expect(await rig.image()).toBe('app:1');
  });

  test('a ConfigMap that was edited in place is put back, however long ago that was, and the pods are rolled', async () => {
    await nextSecond();
    await place.patch('ConfigMap', 'web', { data: { mode: 'bad', extra: 'x' } });
    await rig.sweep('1m');
    await rig.sweep('3d'); // the pods have not read it, and are well
    expect((await place.get('Runbook', 'book')).status.healthyRevisions).toEqual([
      expect.stringContaining('started before a ConfigMap of theirs was last written'),
    ]);
    await rig.alarm('errors', 'ALARM');
    await rig.reach(['Succeeded']);
    expect([await config(), await place.rolls()]).toEqual([{ mode: 'good' }, { web: 1 }]);

    await rig.undo((await lastRun()).metadata.name);
    expect([await config(), await place.rolls()]).toEqual([{ mode: 'bad', extra: 'x' }, { web: 2 }]);
  });

  test('an edited ConfigMap counts once the pods have run well on it', async () => {
    await place.patch('ConfigMap', 'web', { data: { mode: 'better' } });
    await rig.sweep('1m');
    await nextSecond();
    await place.restart('Deployment', 'web');
    await rig.prove();
    await place.delete('ConfigMap', 'web');
    await rig.alarm('errors', 'ALARM');
    expect(await config()).toEqual({ mode: 'better' });
  });

  test("an undo leaves someone's later deploy alone, with its ConfigMap, and says so", async () => {
    await place.patch('ConfigMap', 'web', { data: { mode: 'bad' } });
    await rig.deploy('app:crash');
    await rig.alarm('errors', 'ALARM');
    await rig.reach(['Succeeded']);
    await place.setContainer('Deployment', 'web', { image: 'app:fixed' });
    await rig.undo((await lastRun()).metadata.name);
    expect([await rig.image(), await config(), await place.rolls()]).toEqual([
      'app:fixed',
      { mode: 'good' },
      { web: 4 },
    ]);
    expect((await lastRun()).status.timeline.map(({ message }) => message)).toContainEqual(
      expect.stringContaining(
        'was left undone. Deployment web has since been changed by the field manager "kubectl-set".',
      ),
    );
  });

  test('a revision that ran while the alarm had no data does not become the healthy one', async () => {
    await rig.deploy('app:2');
    await rig.alarm('errors', 'INSUFFICIENT_DATA');
    await rig.prove();
    await rig.alarm('errors', 'ALARM');
    expect(await rig.image()).toBe('app:1');
  });

  test('a Runbook that is applied again still doubts the revision that it rolled back', async () => {
    await rig.deploy('app:2');
    await rig.alarm('errors', 'ALARM');
    await rig.reach(['Succeeded']);
    await rig.alarm('errors', 'OK');
    await place.delete('Runbook', 'book');
    await runbook();
    await rig.undo((await lastRun()).metadata.name);
    await rig.prove();
    await rig.alarm('errors', 'ALARM');
    expect(await rig.image()).toBe('app:1');
  });

  test('a run that had nothing to do says so in its notice, and does not make the real incident wait', async () => {
    const steps = [{ rollback: web }, { notify: { message: 'Rolled back.' } }];
    await place.patch('Runbook', 'book', { spec: { steps, cooldown: '30m' } });
    for (const value of ['ALARM', 'OK', 'ALARM', 'OK']) await rig.alarm('errors', value);
    expect(rig.notifications.map(({ text }) => text)).toEqual([
      expect.stringContaining('already runs its last healthy revision'),
    ]);
    await rig.deploy('app:crash');
    await rig.alarm('errors', 'ALARM');
    expect(await rig.image()).toBe('app:1');
  });

  describe('a rollback that waits for approval', () => {
    const approve = async () => {
      await rig.api('approve', { plan: (await lastRun()).status.plan.id });
      await rig.drain();
    };

    beforeEach(async () => {
      await place.patch('Runbook', 'book', { spec: { steps: [{ approval: {} }, { rollback: web }] } });
      await place.patch('ConfigMap', 'web', { data: { mode: 'bad' } });
      await rig.deploy('app:2');
      await rig.alarm('errors', 'ALARM');
    });

    test('does not overwrite a later deploy, nor touch its ConfigMap', async () => {
      await rig.deploy('app:fixed');
      await approve();
      expect([await rig.phases(), await rig.image(), await config()]).toEqual([
        ['Failed'],
        'app:fixed',
        { mode: 'bad' },
      ]);
    });

    test('is called off when the alarm is over', async () => {
      await rig.alarm('errors', 'OK');
      await expect(approve()).rejects.toMatchObject({ code: 'UnknownPlan' });
      expect([await rig.phases(), await rig.image()]).toEqual([['Undone'], 'app:2']);
    });
  });

  test('it outlasts a Runbook that is deleted and applied again, and not the workload', async () => {
    await rig.deploy('app:crash');
    await place.delete('Runbook', 'book');
    await runbook();
    expect(await place.ready('book', 'Runbook')).toMatchObject({ status: 'True' });
    await place.delete('Deployment', 'web');
    await rig.sweep('1m');
    expect(await place.ready('book', 'Runbook')).toMatchObject({ reason: 'TargetNotFound' });
    await place.workload('web', { image: 'app:crash' });
    await rig.sweep('1m');
    expect(await place.ready('book', 'Runbook')).toMatchObject({ reason: 'NoHealthyRevision' });
  });
});

test.each([
  [{ revertConfig: web }, 'app:2', 'good'],
  [{ rollback: { ...web, withConfig: false } }, 'app:1', 'bad'],
])('%j puts back only its part', async (step, image, mode) => {
  await runbook(step);
  await rig.prove();
  await place.patch('ConfigMap', 'web', { data: { mode: 'bad' } });
  await rig.deploy('app:2');
  await rig.alarm('errors', 'ALARM');
  expect([await rig.image(), await config()]).toEqual([image, { mode }]);
});

test("a StatefulSet's broken pod, which it would wait on for ever, is replaced", async () => {
  await place.workload('db', { kind: 'StatefulSet' });
  await runbook({ rollback: { targetRef: { kind: 'StatefulSet', name: 'db' } } });
  await rig.prove();
  await place.setContainer('StatefulSet', 'db', { image: 'app:crash' });
  await eventually(async () =>
    expect((await place.get('Pod', 'db-0')).status.containerStatuses[0].image).toBe('app:crash'),
  );
  await rig.alarm('errors', 'ALARM');
  await rig.reach(['Succeeded']);
  expect((await place.get('Pod', 'db-0')).spec.containers[0].image).toBe('app:1');
});
