import { BackupsRig } from '../support/backups-rig.js';
import { Place } from '../support/cluster.js';
import { ContainmentRig, web } from '../support/containment-rig.js';
import { installSyncKinds, syncOf } from '../support/syncs.js';

let rig, place;

beforeEach(async () => {
  rig = await ContainmentRig.create({ cluster: { grants: [{ namespaces: ['*'], syncs: ['*'] }] } });
  place = rig.place;
  await installSyncKinds(place);
  await rig.webWithConfig();
});

const sent = (type) => rig.alerts.filter(({ attributes }) => attributes.type === type);
const readyOf = (run) => place.ready(run, 'RunbookRun');
const isSuspended = async () => (await place.get('Kustomization', 'shop')).spec.suspend ?? false;

function syncTo(image, metadata = {}) {
  const containers = [{ name: 'app', image, envFrom: [{ configMapRef: { name: 'web' } }] }];
  const spec = { template: { metadata, spec: { containers } } };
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

async function contain(step) {
  await rig.alarm('errors', 'OK');
  await rig.runbook('book', { triggers: [{ alarm: 'errors' }], steps: [step] });
  await rig.alarm('errors', 'ALARM');
  await rig.reach(['Succeeded']);
}

async function phasesAfter(...waits) {
  for (const wait of waits) await rig.sweep(wait);
  return (await rig.phases()).sort();
}

const scaleByGit = (replicas) =>
  place.patch('Deployment', 'web', { spec: { replicas } }, { fieldManager: 'argocd-controller' });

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

  test('is found although a later run has scaled the workload', async () => {
    await rollBack();
    await rig.reach(['Succeeded']);
    await rig.runbook('up', { steps: [{ scale: { ...web, replicas: 4 } }] });
    await rig.run('up');
    await rig.sweep('1m');
    await syncTo('app:2');
    expect(await phasesAfter('1m', '1m')).toEqual(['Failed', 'Succeeded']);
  });

  test.each([
    ['ALARM', 'Failed'],
    ['OK', 'Succeeded'],
  ])('by the failed image in another template, with its alarm at %s, leaves the run %s', async (state, phase) => {
    await rollBack();
    await rig.reach(['Succeeded']);
    await rig.alarm('errors', state);
    await syncTo('app:2', { annotations: { build: '18' } });
    expect(await phasesAfter('1m', '1m')).toEqual([phase]);
  });

  test.each([
    [0, 3, 'Failed'],
    [10, 2, 'Failed'],
    [10, 12, 'Succeeded'],
  ])('from 5 replicas to %d, and then to %d, leaves the run %s', async (replicas, later, phase) => {
    await scaleByGit(5);
    await place.rolledOut();
    await contain({ scale: { ...web, replicas } });
    await scaleByGit(later);
    expect(await phasesAfter('1m', '1m')).toEqual([phase]);
  });

  test('by a policy that lets isolated pods out fails the run', async () => {
    await contain({ isolate: web });
    expect(await phasesAfter('6m')).toEqual(['Succeeded']);
    await place.create('NetworkPolicy', 'all', { spec: { podSelector: {}, egress: [{}] } });
    expect(await phasesAfter('6m')).toEqual(['Failed']);
    expect((await rig.runs())[0].status.failure).toMatch(/no longer cut off. NetworkPolicy all/);
  });

  test('is not claimed by a notification', async () => {
    const steps = [{ scale: { ...web, replicas: 0 } }, { wait: '1m' }, { notify: { message: 'It is contained.' } }];
    await rig.runbook('book', { steps });
    await rig.run('book');
    await scaleByGit(1);
    expect([await phasesAfter('1m', '1m'), rig.notifications]).toEqual([['Failed'], []]);
  });

  test('is not a fix that is deployed afterwards', async () => {
    await rollBack();
    await rig.reach(['Succeeded']);
    await syncTo('app:3');
    for (const each of ['1m', '1h']) await rig.sweep(each);
    expect([await rig.phases(), rig.alerts]).toEqual([['Succeeded'], []]);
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

test('an undo that fails days after the run pages', async () => {
  const run = await rollBack();
  await rig.reach(['Succeeded']);
  await rig.sweep('2d');
  rig.archive.clear();
  await rig.undo(run);
  expect([await phasesAfter('1m', '1m'), sent('ContainmentsFailed').length]).toEqual([['Failed'], 1]);
});

describe('a step that cannot have its effect', () => {
  const NOTIFY = { notify: { message: 'It is done.' } };

  test.each([
    ['nothing enforces policies', () => (rig.cluster.enforcesNetworkPolicy = false), /known to enforce/],
    [
      'the agent runs only on other nodes',
      () => {
        rig.cluster.enforcesNetworkPolicy = false;
        const hybrid = { kind: 'DaemonSet', pod: { nodeSelector: { type: 'hybrid' } } };
        return new Place(place.state, place.alias, 'kube-system').workload('cilium', hybrid);
      },
      /Nothing enforces network policies on the node/,
    ],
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
    expect([rig.notifications, (await place.get('Deployment', 'web')).spec.replicas]).toEqual([[], 2]);
  });

  describe('under the VPC CNI', () => {
    const containers = [{ name: 'app', image: 'app:1', args: ['--enable-network-policy=true'] }];
    const barePod = (name) => place.create('Pod', name, { spec: { containers } });
    const inKubeSystem = { namespace: 'kube-system' };
    const turnOn = {
      'the add-on': () =>
        new Place(place.state, place.alias, 'kube-system').workload('aws-node', {
          kind: 'DaemonSet',
          pod: { containers },
        }),
      'Auto Mode': () =>
        place.create('ConfigMap', 'amazon-vpc-cni', {
          metadata: inKubeSystem,
          data: { 'enable-network-policy-controller': 'true' },
        }),
    };
    const isolated = async () =>
      (await place.list('Pod')).flatMap(({ metadata }) =>
        metadata.labels?.['outrigger.dev/isolated'] ? metadata.name : [],
      );

    test.each([
      ['a workload', 'the add-on', async () => web],
      ["a workload's pod", 'Auto Mode', async () => ({ pod: (await place.list('Pod'))[0].metadata.name })],
      [
        'a pod with a neighbour of a like name',
        'the add-on',
        async () => (await barePod('tool-a'), await barePod('tool-b'), await place.rolledOut(), { pod: 'tool-a' }),
      ],
    ])('isolating %s is refused before any change, with %s', async (_, agent, target) => {
      await turnOn[agent]();
      await rig.runbook('book', { steps: [{ isolate: await target() }] });
      const run = await rig.run('book');
      await rig.reach(['Failed']);
      expect((await readyOf(run)).message).toContain('Calico or Cilium');
      expect([await isolated(), await place.list('NetworkPolicy')]).toEqual([[], []]);
    });

    test('a Runbook that gets its pod from an alert says so before the alert', async () => {
      await turnOn['Auto Mode']();
      await rig.runbook('book', { parameters: [{ name: 'pod' }], steps: [{ isolate: { pod: '$(pod)' } }] });
      expect(await place.ready('book', 'Runbook')).toMatchObject({ status: 'False', reason: 'CannotIsolate' });
    });

    test('a pod that shares its rules with none is isolated', async () => {
      await turnOn['Auto Mode']();
      await barePod('tool-a');
      await rig.runbook('book', { steps: [{ isolate: { pod: 'tool-a' } }] });
      await rig.run('book');
      await rig.reach(['Succeeded']);
      expect(await isolated()).toEqual(['tool-a']);
    });
  });

  test('restart fails its run when the Deployment is paused', async () => {
    await place.patch('Deployment', 'web', { spec: { paused: true } });
    await rig.runbook('book', { steps: [{ restart: web }, NOTIFY] });
    expect(await place.ready('book', 'Runbook')).toMatchObject({ status: 'False', reason: 'CannotRoll' });
    const run = await rig.run('book');
    await rig.reach(['Failed']);
    expect([(await readyOf(run)).message, rig.notifications]).toEqual([expect.stringContaining('it is paused'), []]);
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
    expect(rig.notifications).toMatchObject([
      { attributes: { type: 'HoldsLeft' }, text: expect.stringMatching(/left:\n {2}Deployment web is scaled to 0\.$/) },
    ]);
  });

  test('is let go with a notification when a run is deleted while its alarm fires', async () => {
    await syncOf(place, 'Kustomization', 'shop', ['web']);
    const run = await rollBack();
    await rig.reach(['Succeeded']);
    await place.delete('RunbookRun', run);
    expect([await phasesAfter('1m', '1m'), await isSuspended()]).toEqual([[], false]);
    expect(rig.notifications).toMatchObject([{ text: expect.stringContaining('still fires') }]);
  });

  test('includes a cap on an autoscaler', async () => {
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    await place.create('HorizontalPodAutoscaler', 'web', { spec: { scaleTargetRef, minReplicas: 2, maxReplicas: 30 } });
    await contain({ scale: { ...web, replicas: 1, only: 'Down' } });
    expect((await rig.runs())[0].status.holds).toEqual(['HorizontalPodAutoscaler web is capped at 1 replica.']);
  });

  test('is a warning of the restore that brings the sync back', async () => {
    const metadata = { labels: { 'rbac.authorization.k8s.io/aggregate-to-edit': 'true' } };
    const rules = [{ apiGroups: ['kustomize.toolkit.fluxcd.io'], resources: ['*'], verbs: ['*'] }];
    await place.create('ClusterRole', 'flux-edit', { metadata, rules });
    const run = await hold(3);
    const backups = new BackupsRig(place, {});
    await backups.backup('all');
    await rig.undo(run);
    await place.delete('Kustomization', 'shop');
    const { warnings } = await backups.restore('back', { backupName: 'all', existingResourcePolicy: 'none' });
    expect([await isSuspended(), warnings[0]]).toEqual([
      true,
      expect.stringMatching(/\/shop: its sync is off, as the run/),
    ]);
  });

  test('is reported when its finalizer is taken off', async () => {
    const run = await hold(3);
    await place.patch('RunbookRun', run, { metadata: { finalizers: null } });
    await place.delete('RunbookRun', run);
    await rig.sweep('1m');
    expect(rig.notifications).toMatchObject([{ text: expect.stringContaining('The sync of Kustomization') }]);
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

test('a run that is rejected during a pause is cancelled, and does not roll back a later fix', async () => {
  await rig.alarm('errors', 'OK');
  await rig.runbook('book', { triggers: [{ alarm: 'errors' }], steps: [{ rollback: web }] });
  await rig.prove();
  await rig.deploy('app:2');
  await rig.command('pause', 'book');
  await rig.alarm('errors', 'ALARM');
  await rig.api('reject', { plan: (await rig.api('plans')).items[0].id });
  await rig.drain();
  await rig.deploy('app:3');
  await rig.command('resume', 'book');
  await rig.sweep('1m');
  expect([await rig.phases(), await rig.image()]).toEqual([['Cancelled'], 'app:3']);
});

test('a rejection is refused when the run has nothing left to change', async () => {
  await rollBack({ verify: { checks: [{ triggerCleared: {} }] } });
  await rig.sweep('1m');
  const [{ id }] = (await rig.api('plans')).items;
  await expect(rig.api('reject', { plan: id })).rejects.toMatchObject({ code: 'PlanUnderWay' });
});
