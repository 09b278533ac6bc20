import { decideRestarts } from '../../../shared/workloads/dependents.js';
import { deployment, merged, podUsing, tableOf, textAgo } from '../support.js';

const CHANGE = { secretName: 'app', version: 'new', changedAt: textAgo('1h'), isFirst: false };
const table = tableOf(({ change, dependents }) => decideRestarts({ ...CHANGE, ...change }, dependents));

const using = (name, age, ...layers) => ({
  workload: deployment(name, ...layers),
  pods: age ? [podUsing('app', age)] : [],
});
const rolledFor = (version) => ({
  spec: { template: { metadata: { annotations: { 'secrets.outrigger.dev/app': version } } } },
});
const NOT_BACK = { status: { availableReplicas: 1 } };
const inTurn = (first, second) => ({
  plan: {
    steps: [
      { target: { name: first } },
      { within: '10m' },
      { wait: '10s' },
      { target: { name: second } },
      { within: '10m' },
    ],
  },
});
const WAITED_FOR_IT = merged(podUsing('app', '1m'), { metadata: { creationTimestamp: textAgo('2h') } });

table('restartDependents', [
  [
    'workloads are rolled in turn, ten seconds apart',
    { dependents: [using('a', '2h'), using('b', '2h')] },
    inTurn('a', 'b'),
  ],
  [
    'a pod from the second of the change counts as outdated',
    { dependents: [using('a', '1h')] },
    { outdated: ['Deployment a'] },
  ],
  ['a later pod does not', { dependents: [using('a', '59m59s')] }, { planned: [], change: { outstanding: [] } }],
  [
    'a pod that waited for the first content has it',
    { change: { isFirst: true }, dependents: [{ workload: deployment('a'), pods: [WAITED_FOR_IT] }] },
    { planned: [] },
  ],
  [
    'a workload that has not come back halts the rest',
    { dependents: [using('a', '2h'), using('b', undefined, rolledFor('new'), NOT_BACK)] },
    { planned: ['verify', 'wait', 'restartWorkload', 'verify'] },
  ],
  [
    'it still goes first after a second change',
    { change: { unfinished: ['old'] }, dependents: [using('a', '2h'), using('b', '2h', rolledFor('old'), NOT_BACK)] },
    inTurn('b', 'a'),
  ],
  [
    'a workload that was failing before goes last',
    {
      dependents: [
        using('a', '2h', { status: { conditions: [{ reason: 'ProgressDeadlineExceeded' }] } }),
        using('b', '2h'),
      ],
    },
    inTurn('b', 'a'),
  ],
  [
    'a workload that would not roll is named, and left',
    { dependents: [using('a', '2h', { spec: { updateStrategy: { type: 'OnDelete' } } })] },
    { planned: [], outdated: [/restart it yourself: its update strategy is OnDelete/] },
  ],
  [
    'a plan has at most 100 workloads',
    { dependents: Array.from({ length: 101 }, (_, index) => using(`w${index}`, '2h')) },
    { planned: { length: 299 }, outdated: { length: 20 } },
  ],
]);
