import { ContainmentRig, web } from '../support/containment-rig.js';
import { installSyncKinds, syncOf } from '../support/syncs.js';

let rig, place;

beforeEach(async () => {
  rig = await ContainmentRig.create({ cluster: { grants: [{ namespaces: ['*'], syncs: ['*'] }] } });
  place = rig.place;
  await installSyncKinds(place);
  await rig.webWithConfig();
});

const sent = (type) => rig.concerns.filter(({ attributes }) => attributes.type === type);
const readyOf = (run) => place.ready(run, 'RunbookRun');
const isSuspended = async () => (await place.get('Kustomization', 'shop')).spec.suspend ?? false;

function syncTo(image) {
  const containers = [{ name: 'app', image, envFrom: [{ configMapRef: { name: 'web' } }] }];
  const spec = { template: { spec: { containers } } };
  return place.patch('Deployment', 'web', { spec }, { fieldManager: 'argocd-controller' });
}

/** An alarm fires under app:2. Gives the name of the run that rolls it back. */
async function rollBack(...moreSteps) {
  await rig.alarm('errors', 'OK');
  await rig.runbook('book', { triggers: [{ alarm: 'errors' }], steps: [{ rollback: web }, ...moreSteps] });
  await rig.prove();
  await rig.deploy('app:2');
  await rig.alarm('errors', 'ALARM');
  return (await rig.runs())[0].metadata.name;
}

describe('a change that is reverted', () => {
  test('before the run ends fails it', async () => {
    const run = await rollBack({ wait: '1m' });
    expect(await rig.image()).toBe('app:1');
    await syncTo('app:2');
    await rig.reach(['Failed'], '20s');
    expect((await readyOf(run)).message).toMatch(/is not in place.*"argocd-controller"/);
  });

  test.each(['8s', '3d'])('%s after the run, while its alarm fires, pages', async (wait) => {
    const run = await rollBack();
    await rig.reach(['Succeeded']);
    await rig.sweep(wait);
    await syncTo('app:2');
    for (const each of ['1m', '1m']) await rig.sweep(each);
    expect(await readyOf(run)).toMatchObject({
      status: 'False',
      reason: 'Reverted',
      message: 'Its change to Deployment web was reverted by the field manager "argocd-controller".',
    });
    expect([await rig.phases(), sent('ContainmentsFailed').length]).toEqual([['Failed'], 1]);
  });

  test('is not a fix that is deployed afterwards', async () => {
    await rollBack();
    await rig.reach(['Succeeded']);
    await syncTo('app:3');
    for (const each of ['1m', '1h']) await rig.sweep(each);
    expect([await rig.phases(), rig.concerns]).toEqual([['Succeeded'], []]);
  });

  test('is not a later run that scales back, nor a later step', async () => {
    const scale = (replicas) => ({ scale: { ...web, replicas } });
    await rig.runbook('up', { steps: [scale(5), scale(3)] });
    await rig.runbook('down', { steps: [scale(1)] });
    for (const name of ['up', 'down']) {
      await rig.run(name);
      for (const each of ['1m', '1m']) await rig.sweep(each);
    }
    expect(await rig.phases()).toEqual(['Succeeded', 'Succeeded']);
  });
});

describe('a step that cannot have its effect', () => {
  const NOTIFY = { notify: { message: 'It is done.' } };

  test.each([
    ['nothing enforces policies', () => (rig.cluster.enforcesNetworkPolicy = false), /known to enforce/],
    [
      'another policy allows traffic',
      () => place.create('NetworkPolicy', 'dns', { spec: { podSelector: {}, egress: [{}] } }),
      /NetworkPolicy dns selects isolated pods/,
    ],
    [
      "the pod is on its host's network",
      () => place.patch('Deployment', 'web', { spec: { template: { spec: { hostNetwork: true } } } }),
      /host's network/,
    ],
  ])('isolate fails its run and claims nothing when %s', async (_, arrange, cause) => {
    await arrange();
    await place.rolledOut();
    await rig.runbook('book', { steps: [{ isolate: web }, { scale: { ...web, replicas: 2 } }, NOTIFY] });
    expect(await place.ready('book', 'Runbook')).toMatchObject({ status: 'False', reason: 'CannotIsolate' });
    const run = await rig.run('book');
    await rig.reach(['Failed']);
    expect((await readyOf(run)).message).toMatch(cause);
    expect([rig.notices, (await place.get('Deployment', 'web')).spec.replicas]).toEqual([[], 2]);
  });

  test('restart fails its run when the Deployment is paused', async () => {
    await place.patch('Deployment', 'web', { spec: { paused: true } });
    await rig.runbook('book', { steps: [{ restart: web }, NOTIFY] });
    expect(await place.ready('book', 'Runbook')).toMatchObject({ status: 'False', reason: 'CannotRoll' });
    const run = await rig.run('book');
    await rig.reach(['Failed']);
    expect([(await readyOf(run)).message, rig.notices]).toEqual([expect.stringContaining('it is paused'), []]);
  });
});

describe('what a run holds', () => {
  const SYNC = expect.stringMatching(/^The sync of Kustomization \S+\/shop is off\.$/);

  async function hold(replicas, spec = {}, ...moreSteps) {
    await syncOf(place, 'Kustomization', 'shop', ['web']);
    await rig.runbook('book', { steps: [{ scale: { ...web, replicas } }, ...moreSteps], ...spec });
    const run = await rig.run('book');
    await rig.reach([moreSteps.length > 0 ? 'Running' : 'Succeeded']);
    return run;
  }

  test('is in its status and the API, and its owner is reminded each day until someone ends it', async () => {
    const run = await hold(3);
    expect((await rig.statusOf(run)).holds).toEqual([SYNC]);
    expect((await rig.api('clusters')).holds).toMatchObject([{ description: SYNC }]);
    for (const wait of ['23h', '2h', '1h', '1d']) await rig.sweep(wait);
    expect(sent('LongHolds').map(({ text }) => text.split('\n\n')[1])).toEqual([SYNC, SYNC]);

    await place.patch('Kustomization', 'shop', { spec: { suspend: false } }, { fieldManager: 'flux' });
    for (const wait of ['2h', '2d']) await rig.sweep(wait);
    expect([(await rig.statusOf(run)).holds, sent('LongHolds').length]).toEqual([undefined, 2]);
  });

  test.each([
    ['has ended', []],
    ['is under way', [{ wait: '1h' }]],
  ])('is let go or reported when a run that %s is deleted', async (_, moreSteps) => {
    const run = await hold(0, {}, ...moreSteps);
    expect(await isSuspended()).toBe(true);
    await place.delete('RunbookRun', run);
    for (const wait of ['1m', '1m']) await rig.sweep(wait);
    expect([await rig.runs(), await isSuspended()]).toEqual([[], false]);
    expect(rig.notices).toMatchObject([
      { attributes: { type: 'HoldsLeft' }, text: expect.stringMatching(/left:\n {2}Deployment web is scaled to 0\.$/) },
    ]);
  });

  test('is reported when its finalizer is taken off', async () => {
    const run = await hold(3);
    await place.patch('RunbookRun', run, { metadata: { finalizers: null } });
    await place.delete('RunbookRun', run);
    await rig.sweep('1m');
    expect(rig.notices).toMatchObject([{ text: expect.stringContaining('The sync of Kustomization') }]);
  });

  test('keeps it from being pruned', async () => {
    const run = await hold(3, { historyLimit: 1 });
    await rig.sweep('2h');
    await rig.run('book', { dryRun: true });
    for (const wait of ['2h', '2h']) await rig.sweep(wait);
    expect([(await rig.statusOf(run)).phase, await isSuspended()]).toEqual(['Succeeded', true]);
    await rig.undo(run);
    for (const wait of ['2h', '2h']) await rig.sweep(wait);
    expect(await rig.phases()).toEqual(['DryRun']);
  });
});
