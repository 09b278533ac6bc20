import { decideRollout } from '../../../functions/fleet/rollout/decide.js';
import { fleetRollouts } from '../../../functions/fleet/rollout/kind.js';
import { inputOf, later, merged, msAgo, running, tableOf } from '../support.js';

// Single decisions of the hub. waves.test.ts runs whole rollouts.

const wave = (tier, fields) => ({ clusters: { matchLabels: { tier } }, ...fields });
const BASE = {
  metadata: { namespace: 'outrigger-system' },
  spec: {
    source: { s3: { key: 'manifests/web.yaml' } },
    waves: [wave('staging', { soak: '5m' }), wave('prod', { approval: 'Required', maxParallel: 1 })],
  },
  observed: { wanted: { id: 'new' }, stored: ['old', 'new'] },
};
const TERMS = { timeout: '5m', drift: 'Correct', prune: true, adopt: false };

/** `clusters` gives each cluster's order and phase. By default a cluster is Current at the revision "old". */
function inputFor({ clusters, ...override }) {
  const all = ['staging', 'prod-a', 'prod-b'].map((alias) => {
    const { revision = 'old', phase = 'Current', age = '1h', ...rest } = clusters?.[alias] ?? {};
    const [cluster, trial] = [
      { alias, labels: { tier: alias.split('-')[0] } },
      { soak: alias === 'staging' ? '5m' : '0s', checks: [] },
    ];
    const report = { order: revision, revision, phase, message: `It is ${phase}.` };
    return { cluster, report, order: { id: revision, revision, trial, terms: TERMS, sentAt: msAgo(age) }, ...rest };
  });
  const orders = new Map(all.filter(({ order }) => order).map(({ cluster, order }) => [cluster.alias, order]));
  return inputOf(fleetRollouts, BASE, { observed: { members: all, orders } }, override);
}
const decide = (override) => decideRollout(inputFor(override));
const table = tableOf(decide);

const { waves } = decide({}).memo;
/** The revision "new" has passed that many waves, and the guardrails have let in the next. */
function inWave(passed, clusters, ...layers) {
  const memo = { attempt: { id: 'new', revision: 'new', passed }, good: { id: 'old', revision: 'old', waves }, waves };
  return merged({ clusters, memo, plans: running(`new ${waves}`, { stage: `wave ${passed + 1}` }) }, ...layers);
}
const on = (phase, fields) => ({ revision: 'new', phase, ...fields });
const directs = (target, order) => ({ steps: [{ action: 'directCluster', target, order }] });
const GOES_BACK = {
  state: 'Stalled: RollingBack',
  planned: [],
  steps: [{ target: 'staging', isCompensating: true, order: { revision: 'old', trial: undefined } }],
};
const source = (reason) => ({ observed: { wanted: { id: undefined, obstacle: { reason, message: 'No.' } } } });

table('a new revision', [
  ['it is stored first', { observed: { stored: ['old'] } }, { steps: [{ action: 'storeRevision', target: 'new' }] }],
  [
    'it gets a stage for each wave, and waits',
    {},
    { state: 'Reconciling: Waiting', planned: ['wave 1', 'approval', 'wave 2'], actions: [] },
  ],
  [
    'a refused rollout does nothing',
    { observed: { refusal: { reason: 'NotAllowed', message: 'No.' } } },
    { state: 'Stalled: NotAllowed', actions: [] },
  ],
  [
    'an unreadable source is read again',
    source('SourceUnreadable'),
    { state: 'Reconciling: SourceUnreadable', planned: [], wakeAt: later('30s') },
  ],
  ['a broken source gets no plan', source('InvalidSource'), { state: 'Stalled: InvalidSource', planned: [] }],
  [
    'an empty wave holds the plan',
    { spec: { waves: [wave('stagign'), wave('prod')] } },
    { state: 'Stalled: EmptyWave', hold: { reason: 'EmptyWave' }, actions: [] },
  ],
]);

table('waves', [
  [
    'an open wave gets orders with its soak and the default terms',
    inWave(0),
    directs('staging', { revision: 'new', trial: { soak: '5m' }, terms: TERMS }),
  ],
  ['a dry run gives no order', inWave(0, {}, { spec: { guardrails: { dryRun: true } } }), { actions: [] }],
  [
    'a young order is polled after two seconds',
    inWave(0, { staging: on('Applying', { age: '59s' }) }),
    { state: 'Reconciling: Progressing', wakeAt: later('2s') },
  ],
  [
    'a soaking cluster holds its wave',
    inWave(0, { staging: on('Soaking', { age: '1m' }) }),
    { finishedStages: [], wakeAt: later('15s') },
  ],
  [
    'an order of ten minutes is still polled often',
    inWave(0, { staging: on('Soaking', { age: '10m' }) }),
    { wakeAt: later('15s') },
  ],
  [
    'an old order is polled after two minutes',
    inWave(0, { staging: on('Soaking', { age: '10m1s' }) }),
    { wakeAt: later('2m') },
  ],
  [
    'the next wave waits for the guardrails',
    inWave(0, { staging: on('Current') }),
    { finishedStages: ['wave 1'], planned: ['approval', 'wave 2'], actions: [] },
  ],
  ['maxParallel limits the orders', inWave(1, { staging: on('Current') }), directs('prod-a', { revision: 'new' })],
  [
    'an applying cluster keeps its place',
    inWave(1, { staging: on('Current'), 'prod-a': on('Applying') }),
    { actions: [] },
  ],
  [
    'a degraded cluster holds the next wave',
    inWave(1, { staging: on('Degraded') }),
    { state: 'Reconciling: Degraded', actions: [] },
  ],
  [
    'it completes without an offline cluster',
    inWave(1, { staging: on('Current'), 'prod-a': on('Current'), 'prod-b': { isOffline: true } }),
    { state: 'Ready: Complete', message: /to catch up: prod-b/, status: { lastGood: 'new', progress: '2/3' } },
  ],
  [
    'an order is not repeated within five minutes',
    inWave(0, { staging: on('Current', { report: undefined, age: '4m59s' }) }),
    { actions: [] },
  ],
  [
    'an unanswered order is repeated after five minutes',
    inWave(0, { staging: on('Current', { report: undefined, age: '5m' }) }),
    directs('staging', { revision: 'new' }),
  ],
]);

const FAILED = { memo: { attempt: { failure: 'It broke.' } } };
const abort = (release) => ({ requests: { abort: { id: 'asked', by: 'ann', release } } });
table('failure', [
  ['a failed cluster goes back, even under a pause', inWave(0, { staging: on('Failed') }), GOES_BACK],
  [
    'outrigger abort takes the revision back',
    inWave(0, { staging: on('Soaking') }, abort('new')),
    { ...GOES_BACK, message: /aborted by ann/ },
  ],
  [
    'an abort of another revision is ignored',
    inWave(0, { staging: on('Soaking') }, abort('old')),
    { state: 'Reconciling: Progressing' },
  ],
  [
    'a failed first revision stays where it is',
    inWave(0, { staging: on('Failed') }, { memo: { good: undefined } }),
    { state: 'Stalled: Halted', actions: [] },
  ],
  [
    'a failed revision is not tried again',
    inWave(0, {}, FAILED),
    { state: 'Stalled: RolledBack', planned: [], actions: [] },
  ],
  [
    'outrigger retry starts it again',
    inWave(0, {}, FAILED, { requests: { retry: { id: 'asked', release: 'new' } } }),
    { state: 'Reconciling: Waiting', planned: ['wave 1', 'approval', 'wave 2'] },
  ],
]);

const owed = (action, ...targets) => ({
  steps: targets.map((target) => ({ action, target, isCompensating: true })),
  planned: [],
});
table('clean-up', [
  [
    'an unused revision is discarded',
    { observed: { stored: ['older', 'old', 'new'] } },
    { steps: [{ action: 'discardRevision', target: 'older' }] },
  ],
  [
    'a cluster that no wave selects is released',
    { spec: { waves: [wave('prod')] } },
    { steps: [{ action: 'releaseCluster', target: 'staging' }] },
  ],
  ['deletion releases the clusters first', { deleting: true }, owed('releaseCluster', 'staging', 'prod-a', 'prod-b')],
  [
    'deletion discards the revisions last',
    { deleting: true, observed: { orders: new Map() } },
    owed('discardRevision', 'old', 'new'),
  ],
]);
