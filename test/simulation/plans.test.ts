import { certificates } from '../../functions/certificates/certificate/kind.js';
import { defineAction } from '../../shared/engine/actions/action.js';
import { defineCheck } from '../../shared/engine/actions/check.js';
import { met } from '../../shared/engine/condition-updates.js';
import { configMaps } from '../../shared/kube/builtins.js';
import { KubeError } from '../../shared/kube/errors.js';
import { lastOtherManager } from '../../shared/kube/managers.js';
import { conditionOf } from '../support/invariants.js';
import { CALLER, Rig } from '../support/rig.js';

// The sequencer and the guardrails, under a reconciler whose plans the test writes: they set values in ConfigMaps.

let rig, place, plans, verdicts;

const setValue = defineAction({
  name: 'setValue',
  impact: 'disruptive',
  async read({ target }, { read }) {
    const found = await read.getUntracked(configMaps, target);
    return (
      found && {
        value: found.data.value,
        resourceVersion: found.metadata.resourceVersion,
        changedBy: lastOtherManager(found),
      }
    );
  },
  diff: ({ args }, { value }) => ({ before: value, after: args }),
  isDone: ({ args }, { value }) => value === args,
  apply: ({ target, args }, { current: { resourceVersion }, write }) =>
    write.patch(configMaps, { ...target, resourceVersion }, { data: { value: args } }).then(() => args),
  undo: (step, before) => [{ ...step, args: before, description: `Put back ${step.target.name}` }],
});

const reconciler = {
  kind: certificates,
  actions: [setValue],
  checks: [defineCheck('asTold', async ({ args }) => ({ message: `The check ${args} says no.`, ...verdicts[args] }))],
  observe: ({ metadata }, { read }) => read.list(configMaps, { namespace: metadata.namespace }),
  decide({ resource, observed }) {
    const plan = plans[resource.metadata.name];
    const isDone = ({ action, target, args }) =>
      !action || observed.find(({ metadata }) => metadata.name === target.name).data.value === args;
    return {
      conditions: [met('Fine', { reason: 'Fine', message: 'Fine.' })],
      plan: plan && (plan.steps.every(isDone) ? { ...plan, steps: [] } : plan),
    };
  },
};

const targets = {};
const set = (name, args = 'new') => ({ action: 'setValue', target: targets[name], args, description: `Set ${name}` });
const verify = (args, name = 'a') => ({
  verify: [{ check: 'asTold', target: targets[name], args, description: args }],
  within: '5m',
});
const values = async () =>
  (await Promise.all(['a', 'b', 'c'].map((name) => place.get('ConfigMap', name)))).map(({ data }) => data.value).join();
const planOf = async (name = 'web') => (await place.get('Certificate', name)).status.plan;
const stateOf = async (name) => (await planOf(name)).state;

async function start(floor) {
  rig = await Rig.create({ reconcilers: [reconciler], cluster: { guardrails: floor } });
  [place, plans, verdicts] = [
    rig.place,
    {},
    { later: { outcome: 'pending' }, bad: { outcome: 'fail' }, good: { outcome: 'pass' } },
  ];
  for (const name of ['a', 'b', 'c']) {
    const { metadata } = await place.create('ConfigMap', name, { data: { value: 'old' } });
    targets[name] = { kind: 'ConfigMap', namespace: place.namespace, name, uid: metadata.uid };
  }
}

async function propose(steps, { name = 'web', guardrails, ...plan } = {}) {
  plans[name] = {
    intent: 'one',
    reason: 'Test',
    message: 'For the test.',
    urgency: 'normal',
    onFailure: 'hold',
    steps,
    ...plan,
  };
  if (!(await place.get('Certificate', name))) await place.certificate(name, { guardrails });
  await rig.reconcile(name);
}

const approve = async (input) => {
  await rig.api('approve', { plan: (await planOf()).id, ...input });
  await rig.drain();
};

describe('with no floor', () => {
  beforeEach(() => start());

  describe('the sequencer', () => {
    test('goes step by step, waits on checks and time, and audits each change with before and after', async () => {
      await propose([set('a'), verify('later'), { wait: '10m' }, set('b')]);
      await rig.sweep('4m');
      expect([await values(), await planOf()]).toEqual([
        'new,old,old',
        expect.objectContaining({ state: 'Running', message: 'Step 2 of 4: Verify that later.' }),
      ]);
      verdicts.later = verdicts.good;
      await rig.sweep('30s');
      await rig.sweep('9m');
      expect(await values()).toBe('new,old,old');
      await rig.sweep('1m');
      expect([await values(), await stateOf()]).toEqual(['new,new,old', 'Succeeded']);

      const trail = await rig.audit();
      expect(trail.map(({ action }) => action)).toEqual([
        'proposePlan',
        'startPlan',
        'setValue',
        'setValue',
        'endPlan',
      ]);
      expect(trail[2]).toMatchObject({
        actor: 'outrigger/certificates',
        target: `ConfigMap/${place.namespace}/a`,
        why: 'Set a: For the test.',
        before: 'old',
        after: 'new',
        outcome: 'Succeeded',
        plan: (await planOf()).id,
        correlationId: 'test',
      });
    });

    test('fails a check that makes no progress in time, but not one that does', async () => {
      await propose([set('a'), verify('later'), set('b')]);
      for (const progress of ['1', '2', '3']) {
        verdicts.later = { outcome: 'pending', progress };
        await rig.sweep('4m');
      }
      expect(await stateOf()).toBe('Running');
      await rig.sweep('5m');
      expect(await place.ready('web')).toMatchObject({ status: 'True' });
      await rig.sweep('1s');
      expect(await place.ready('web')).toMatchObject({
        status: 'False',
        reason: 'PlanFailed',
        message: expect.stringContaining('no progress for 5m'),
      });
      expect(await values()).toBe('new,old,old');
    });

    test("undoes in reverse order, outside any window, and never over someone's later change", async () => {
      const guardrails = { windows: [{ cron: '0 0 * * *', duration: '5m' }] };
      await propose([set('a'), set('b'), set('c'), verify('later')], { onFailure: 'undo', guardrails });
      await place.patch('ConfigMap', 'b', { data: { value: 'theirs' } }, { fieldManager: 'someone' });
      await rig.sweep('6m');

      expect([await values(), await stateOf()]).toEqual(['old,theirs,old', 'Undone']);
      const undoing = (await rig.audit()).filter(({ why }) => why.startsWith('Put back'));
      expect(undoing.map(({ target, outcome }) => `${target.at(-1)} ${outcome}`)).toEqual([
        'c Succeeded',
        'b Refused',
        'a Succeeded',
      ]);
      expect(undoing[1].error).toContain('"someone"');
    });

    test('still knows what to undo to when the reply to a change was lost', async () => {
      rig.around = async (call, send) => {
        const answer = await send();
        if (!call.name.startsWith('PATCH')) return answer;
        rig.around = (_, next) => next();
        throw new KubeError(504, 'Timed out');
      };
      await propose([set('a'), verify('bad')], { onFailure: 'undo' });
      await rig.sweep('1m');
      expect(await values()).toBe('old,old,old');
      expect((await rig.audit()).filter(({ action }) => action === 'setValue').map(({ outcome }) => outcome)).toEqual([
        'Unknown',
        'Succeeded',
      ]);
    });

    test('stops at an approval step, which the approval of the start does not answer', async () => {
      await propose([set('a'), { approval: true }, set('b')], { guardrails: { approval: 'Required' } });
      const { id } = await planOf();
      await approve();
      expect([await values(), await planOf()]).toEqual([
        'new,old,old',
        expect.objectContaining({ id: `${id}-2`, state: 'AwaitingApproval' }),
      ]);
      await approve();
      expect([await values(), rig.notifications.length]).toEqual(['new,new,old', 2]);
    });

    test('gives up a running plan whose intent has changed', async () => {
      await propose([set('a'), verify('later'), set('b')]);
      await propose([set('c')], { intent: 'two' });
      await rig.sweep('1m');
      expect(await values()).toBe('new,old,new');
    });

    test('fails a plan whose change is refused, and only retries one that meets an outage', async () => {
      let error = new KubeError(503, 'Unwell');
      rig.intercept = async ({ method }) => method === 'PATCH' && Promise.reject(error);
      await propose([set('a')]);
      expect(await stateOf()).toBe('Running');
      error = new KubeError(403, 'A policy denies it');
      await rig.sweep('1m');
      expect(await planOf()).toMatchObject({ state: 'Failed', message: '"Set a" was refused: A policy denies it.' });
    });
  });

  describe('an approval', () => {
    beforeEach(() => propose([set('a')], { guardrails: { approval: 'Required' } }));

    test('is waited for, with one notice, and the audit names who gave it', async () => {
      await rig.sweep('3d');
      expect([await values(), await stateOf()]).toEqual(['old,old,old', 'AwaitingApproval']);
      expect(await place.ready('web')).toMatchObject({
        status: 'True',
        message: expect.stringContaining('outrigger approve'),
      });
      expect(rig.notifications).toEqual([
        expect.objectContaining({
          text: expect.stringMatching(new RegExp(`1\\. Set a[^]+approve ${(await planOf()).id}`)),
        }),
      ]);

      await approve({ reason: 'Looks right' });
      expect(await values()).toBe('new,old,old');
      expect(await rig.audit()).toEqual(
        expect.arrayContaining([
          expect.objectContaining({ action: 'approve', actor: CALLER, why: 'Looks right' }),
          expect.objectContaining({ action: 'setValue', approvedBy: CALLER }),
        ]),
      );
    });

    test('is not good for a plan that has changed since it was shown', async () => {
      const shown = await planOf();
      await rig.api('approve', { plan: shown.id });
      await propose([set('a'), set('b')]);
      expect([await values(), await stateOf()]).toEqual(['old,old,old', 'AwaitingApproval']);
      await expect(rig.api('approve', { plan: shown.id })).rejects.toMatchObject({
        status: 409,
        message: expect.stringContaining('ended or changed'),
      });
    });

    test('is not good for a second time, or for a recreated object', async () => {
      await approve();
      await place.patch('ConfigMap', 'a', { data: { value: 'old' } });
      await rig.sweep('1m');
      expect(await stateOf()).toBe('AwaitingApproval');

      await rig.api('approve', { plan: (await planOf()).id });
      await place.delete('Certificate', 'web');
      await propose([set('a')], { guardrails: { approval: 'Required' } });
      expect([await values(), await stateOf()]).toEqual(['old,old,old', 'AwaitingApproval']);
    });

    test('expires, and is asked for again', async () => {
      await place.patch('Certificate', 'web', {
        spec: { guardrails: { windows: [{ cron: '0 3 * * *', duration: '1h' }] } },
      });
      await approve({ for: '2h' });
      expect(await stateOf()).toBe('OutsideWindow');
      await rig.sweep('3h');
      expect(await planOf()).toMatchObject({
        state: 'AwaitingApproval',
        message: expect.stringContaining('expired at 2030-01-01T02:00:00Z'),
      });
      expect([await values(), rig.notifications.length]).toEqual(['old,old,old', 2]);
    });

    test('cannot be given by editing the resource, its guardrails or its status', async () => {
      await place.patch('Certificate', 'web', {
        metadata: { annotations: { 'outrigger.dev/approved': 'true' } },
        spec: { guardrails: { approval: 'None' } },
      });
      const object = await place.get('Certificate', 'web');
      await place.kube.replaceStatus(certificates, object, {
        ...object.status,
        plan: { ...object.status.plan, state: 'Running' },
      });
      await rig.sweep('1m');
      const { steps } = plans.web;
      plans.web = undefined;
      await rig.reconcile('web');
      await propose(steps);
      expect([await values(), await stateOf()]).toEqual(['old,old,old', 'AwaitingApproval']);
    });

    test('that is refused holds the plan, until someone approves after all', async () => {
      await rig.api('reject', { plan: (await planOf()).id, reason: 'Not today' });
      await rig.sweep('3d');
      expect(await planOf()).toMatchObject({ state: 'Rejected', message: `It was rejected by ${CALLER} (Not today).` });
      await expect(approve()).rejects.toMatchObject({
        code: 'AlreadyRejected',
        message: expect.stringContaining('Not today'),
      });
      await rig.sweep('1m');
      expect(await values()).toBe('old,old,old');
      await approve({ override: true });
      expect(await values()).toBe('new,old,old');
    });

    test('that races with a rejection does not override it', async () => {
      const { id: plan } = await planOf();
      const outcomes = await Promise.allSettled([rig.api('reject', { plan }), rig.api('approve', { plan })]);
      await rig.sweep('1m');
      expect([outcomes.map(({ reason }) => reason?.code), await stateOf()]).toEqual([
        [undefined, 'CommandConflict'],
        'Rejected',
      ]);
    });

    test('is not overridden by a rejection whose sender had not seen it', async () => {
      const { id: plan } = await planOf();
      await rig.api('approve', { plan });
      await expect(rig.api('reject', { plan, unlessApproved: true })).rejects.toMatchObject({
        code: 'AlreadyApproved',
      });
    });

    test('whose event is lost is found by the sweep', async () => {
      await rig.api('approve', { plan: (await planOf()).id }, { putEvents: () => Promise.reject(new Error('down')) });
      await rig.sweep('1m');
      expect(await values()).toBe('new,old,old');
    });
  });

  test('a dry run reports the plan and changes nothing', async () => {
    await propose([set('a'), set('b')], { guardrails: { dryRun: true } });
    await rig.sweep('2d');
    expect([await values(), await stateOf(), rig.notifications]).toEqual(['old,old,old', 'DryRun', []]);
    expect(await rig.audit()).toEqual([expect.objectContaining({ action: 'proposePlan', after: ['Set a', 'Set b'] })]);
  });

  test('a plan starts when its window opens, and stops between steps when it closes', async () => {
    await propose([set('a'), { wait: '2h' }, set('b')], {
      guardrails: { windows: [{ cron: '0 2 * * *', duration: '1h', timeZone: 'Europe/Berlin' }] },
    });
    expect((await planOf()).message).toBe('Its next window opens at 2030-01-01T01:00:00Z.');
    await rig.sweep('1h');
    await rig.sweep('2h');
    expect([await values(), await stateOf()]).toEqual(['new,old,old', 'OutsideWindow']);
    await rig.sweep('22h');
    expect(await values()).toBe('new,new,old');
  });

  test('a step that keeps ending in a server error fails its plan, and gives up its place', async () => {
    rig.intercept = async ({ method, path }) => {
      if (method === 'PATCH' && path.endsWith('/configmaps/a')) throw new KubeError(500, 'The webhook is down');
    };
    await propose([set('a')]);
    for (let round = 0; round < 5; round++) await rig.sweep('2m');
    expect(await planOf()).toMatchObject({
      state: 'Failed',
      message: expect.stringContaining('"Set a" ended in an error 6 times: The webhook is down.'),
    });
    rig.intercept = async () => {};
    await propose([set('a', 'other')], { name: 'other' });
    expect(await values()).toBe('other,old,old');
  });

  test('a containment ignores windows', async () => {
    await propose([set('a')], {
      urgency: 'containment',
      guardrails: { windows: [{ cron: '0 2 * * *', duration: '1h' }] },
    });
    expect(await values()).toBe('new,old,old');
  });

  test('no more plans start in an hour than maxPerHour', async () => {
    for (const value of ['1', '2', '3']) {
      await propose([set('a', value)], { intent: value, guardrails: { maxPerHour: 2 } });
      await rig.sweep('10m');
    }
    expect([await values(), await stateOf()]).toEqual(['2,old,old', 'RateLimited']);
    await rig.sweep('30m');
    expect(await values()).toBe('3,old,old');
  });

  describe('the breaker', () => {
    test('opens after three failures, and is closed by resume', async () => {
      await propose([verify('bad'), set('a')]);
      for (let tries = 0; tries < 8; tries++) await rig.sweep('15m');
      expect((await rig.audit()).filter(({ action }) => action === 'startPlan')).toHaveLength(3);
      expect(conditionOf(await place.get('Certificate', 'web'), 'Stalled')).toMatchObject({
        reason: 'BreakerOpen',
        message: expect.stringContaining('bad says no'),
      });
      expect(rig.alerts.filter(({ attributes }) => attributes.type !== 'NotReady')).toMatchObject([
        { attributes: { type: 'BreakersOpen' } },
      ]);

      verdicts.bad = verdicts.good;
      await rig.command('resume', 'web');
      expect([await values(), (await place.ready('web')).status]).toEqual(['new,old,old', 'True']);
    });

    test('opens when another controller keeps undoing a change, and names its field manager', async () => {
      for (let round = 0; round < 5; round++) {
        await propose([set('a')]);
        await place.patch('ConfigMap', 'a', { data: { value: 'old' } }, { fieldManager: 'argocd-controller' });
        await rig.sweep('20m');
      }
      expect((await rig.audit()).filter(({ action }) => action === 'setValue')).toHaveLength(3);
      expect(await place.ready('web')).toMatchObject({
        reason: 'BreakerOpen',
        message: expect.stringContaining('by the field manager "argocd-controller"'),
      });
    });
  });

  describe('claims', () => {
    test('two plans are never at work on one target', async () => {
      await propose([set('a', 'first'), verify('later')]);
      await propose([set('b'), set('a', 'second')], { name: 'other' });
      expect([await values(), await stateOf('other')]).toEqual(['first,old,old', 'TargetBusy']);
      verdicts.later = verdicts.good;
      plans.web.steps = [];
      for (const wait of ['5s', '20s']) await rig.sweep(wait);
      expect(await values()).toBe('second,new,old');
    });

    test('a containment goes first, even when a normal plan has begun', async () => {
      await propose([set('a', 'normal'), verify('later'), set('b')]);
      await propose([set('a', 'contained'), verify('urgent')], { name: 'other', urgency: 'containment' });
      expect(await values()).toBe('normal,old,old');
      verdicts = { later: verdicts.good, urgent: { outcome: 'pending' } };
      for (const wait of ['2s', '2s', '1m']) await rig.sweep(wait);
      expect([await values(), await stateOf()]).toEqual(['contained,old,old', 'TargetBusy']);
    });

    test.each([
      ['is deleted', () => place.delete('Certificate', 'web')],
      [
        'waits for a window',
        () =>
          place.patch('Certificate', 'web', {
            spec: { guardrails: { windows: [{ cron: '0 9 * * *', duration: '1h' }] } },
          }),
      ],
    ])('a plan whose resource %s lets go of its targets', async (_, cause) => {
      await propose([set('a', 'first'), { wait: '1m' }, set('b')]);
      await cause();
      await rig.sweep('1m');
      await propose([set('a', 'second')], { name: 'other' });
      expect(await values()).toBe('second,old,old');
    });
  });

  describe('a pause', () => {
    test.each([
      ['the resource', () => rig.address('web')],
      ['the cluster', () => ({ cluster: rig.cluster.alias })],
      ['everything', () => ({})],
    ])('of %s stops a running plan, also a containment, until it is resumed', async (_, scope) => {
      await propose([set('a'), { wait: '1m' }, set('b')], { urgency: 'containment' });
      await rig.api('pause', { ...scope(), reason: 'Freeze' });
      try {
        await rig.sweep('2d');
        expect(await planOf()).toMatchObject({ state: 'Paused', message: `It is paused by ${CALLER} (Freeze).` });
        expect(await values()).toBe('new,old,old');
      } finally {
        await rig.api('resume', scope());
      }
      await rig.sweep();
      expect(await values()).toBe('new,new,old');
    });

    test('with a duration ends by itself', async () => {
      await rig.api('pause', { cluster: rig.cluster.alias, for: '2h' });
      await propose([set('a')]);
      await rig.sweep('119m');
      expect(await values()).toBe('old,old,old');
      await rig.sweep('1m');
      expect([await values(), (await rig.api('clusters')).pauses]).toEqual(['new,old,old', []]);
    });
  });
});

describe("a cluster's floor", () => {
  const loose = { approval: 'None', dryRun: false, maxPerHour: 60, windows: [{ cron: '* * * * *', duration: '1h' }] };

  test.each([
    [{ approval: 'Required' }, 'AwaitingApproval'],
    [{ dryRun: true }, 'DryRun'],
    [{ windows: [{ cron: '0 2 * * *', duration: '1h' }] }, 'OutsideWindow'],
  ])('of %j cannot be loosened by a resource', async (floor, state) => {
    await start(floor);
    await propose([set('a')], { guardrails: loose });
    expect([await values(), await stateOf()]).toEqual(['old,old,old', state]);
  });

  test('of maxPerHour cannot be loosened by a resource', async () => {
    await start({ maxPerHour: 1 });
    for (const value of ['1', '2']) await propose([set('a', value)], { intent: value, guardrails: loose });
    expect([await values(), await stateOf()]).toEqual(['1,old,old', 'RateLimited']);
  });

  test('caps the plans that are at work at once, also when they all ask together', async () => {
    await start({ maxDisruptions: 2 });
    const names = ['a', 'b', 'c'];
    await Promise.all(names.map((name) => propose([set(name), verify('later', name)], { name })));
    await rig.sweep('1m');
    expect((await Promise.all(names.map(stateOf))).sort()).toEqual(['CapReached', 'Running', 'Running']);
    verdicts.later = verdicts.good;
    for (const wait of ['1m', '1m']) await rig.sweep(wait);
    expect(await values()).toBe('new,new,new');
  });
});
