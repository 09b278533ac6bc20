import { decideEtcd } from '../../../functions/etcd/decide.js';
import { namesOf, SHAPE_ANNOTATION, VOTER_LABEL } from '../../../functions/etcd/names.js';
import { contentOfRecord } from '../../../functions/etcd/record.js';
import { digestOf } from '../../../shared/digest.js';
import { HOUR, MINUTE } from '../../../shared/time/duration.js';

// The guards of the decision that a sandbox's members cannot easily be brought to.

const NOW = Date.parse('2030-01-01T00:30:00Z');
const CLUSTER_ID = '0000000000000007';
const [SHAPE, OTHER_SHAPE] = ['1h', '2h'].map((keepHistory) => ({ version: '3.5.21', roots: 'r', keepHistory }));
const metadata = { namespace: 'shop', name: 'locks', uid: 'u', generation: 1 };
const names = namesOf(metadata);

const DOWN = { isDown: true };
const LAGGING = { applied: 1 };
const LEARNER = { phase: 'joining' };

function memberOf(ordinal, all, hasQuorum, given) {
  const { phase = 'voting', shape = SHAPE, podShape = shape, applied = 9000, revision = 50 } = given;
  const { isDown = false, hasClaim = true, hasStarted = true, isTemplateSeen = true } = given;
  const name = names.member(ordinal);
  const record = { format: 1, phase, shape, ran: shape.version };
  const marks = (made) => ({ labels: { [VOTER_LABEL]: 'true' }, annotations: { [SHAPE_ANNOTATION]: digestOf(made) } });
  const header = { cluster_id: '7', member_id: `${ordinal}`, revision: `${revision}` };
  return {
    ...{ ordinal, name, record, claim: hasClaim ? { metadata: { name } } : undefined },
    configMap: { metadata: { name }, data: contentOfRecord(record, ordinal, names, all).data },
    set: {
      ...{ metadata: { name, generation: 2 }, status: { observedGeneration: isTemplateSeen ? 2 : 1 } },
      spec: { template: { metadata: marks(shape) } },
    },
    pod: {
      ...{ metadata: { name: names.pod(ordinal), ...marks(podShape) }, spec: {} },
      status: { conditions: [{ type: 'Ready', status: isDown ? 'False' : 'True' }] },
    },
    status: isDown ? undefined : { header, version: shape.version, leader: '1', raftAppliedIndex: applied },
    seat: hasQuorum ? { id: `${ordinal}`, isLearner: phase === 'joining', hasStarted } : undefined,
  };
}

/** The first member leads. Each is healthy, and has a snapshot from this hour, unless told. */
function situationOf(given, { size = 3, shape = SHAPE, hasQuorum = true, disruptionsAllowed = 1, memo } = {}) {
  const all = given.map((_, index) => index + 1);
  const members = given.map((each, index) => memberOf(index + 1, all, hasQuorum, each));
  const voters = members.filter(({ record }) => record.phase === 'voting').length;
  return {
    resource: { kind: 'EtcdCluster', metadata, spec: { size, version: shape.version } },
    seen: {
      ...{ names, shape, members, folder: 'etcd/' },
      quorum: hasQuorum ? { leader: members[0], clusterId: CLUSTER_ID, strangers: [] } : undefined,
      budget: {
        metadata,
        spec: { minAvailable: voters === 2 ? 2 : Math.max(0, voters - 1) },
        status: { disruptionsAllowed },
      },
      snapshots: [{ name: 'last', clusterId: CLUSTER_ID, at: NOW - 20 * MINUTE, revision: 50 }],
    },
    memo: { clusterId: CLUSTER_ID, ...memo },
    now: new Date(NOW),
  };
}

/** Once the guardrails have let its plan in. */
function stepsIn(situation) {
  const { plan } = decideEtcd(situation);
  const run = plan?.steps.length ? { phase: 'Running', plan, stage: plan.steps[0].stage } : undefined;
  return decideEtcd({ ...situation, plans: { run, starts: [NOW] } }).steps ?? [];
}

const deedsIn = (situation) =>
  stepsIn(situation).map(({ action, target, ordinal }) => `${action} ${ordinal ?? /etcd-(\d+)/.exec(target)?.[1]}`);

const silentForAnHour = (...ordinals) => ({
  memo: { silentSince: Object.fromEntries(ordinals.map((ordinal) => [ordinal, NOW - HOUR])) },
});
const OUTDATED = { podShape: OTHER_SHAPE };
const LOST_QUORUM = { hasQuorum: false, memo: { noQuorumSince: NOW - 5 * MINUTE } };

describe.each([
  [
    'growth',
    [
      ['a learner that is in step gets its vote', [{}, {}, LEARNER], {}, ['promoteLearner 3']],
      ['one that lags does not', [{}, {}, { ...LEARNER, ...LAGGING }], {}, []],
      ['nor one whose claim is gone', [{}, {}, { ...LEARNER, hasClaim: false }], {}, []],
      ['nor any just after etcd has refused', [{}, {}, LEARNER], { memo: { refusal: { at: NOW - 1000 } } }, []],
    ],
  ],
  [
    'shrinking',
    [
      ['the last member goes', [{}, {}, {}, {}], {}, ['removeMember 4']],
      ['one that is down goes first', [{}, DOWN, {}, {}], {}, ['removeMember 2']],
      ['no healthy one goes while another lags', [{}, LAGGING, {}, {}], {}, []],
    ],
  ],
  [
    'replacement',
    [
      ['a member that stays silent goes', [{}, DOWN, {}], silentForAnHour(2), ['removeMember 2']],
      ['not if the rest would have no quorum', [{}, DOWN, LAGGING], silentForAnHour(2), []],
      ['not if it is a learner', [{}, {}, { ...LEARNER, ...DOWN }], silentForAnHour(3), []],
      [
        'not while it waits for the pod that takes a bad spec back',
        [{}, { ...DOWN, ...OUTDATED }, {}],
        silentForAnHour(2),
        ['evictPod 2'],
      ],
    ],
  ],
  [
    'an empty volume',
    [
      [
        'is for a learner that has never started',
        [{}, {}, { ...LEARNER, ...DOWN, hasClaim: false, hasStarted: false }],
        {},
        ['createObject 3'],
      ],
      ['not for one that has', [{}, {}, { ...LEARNER, ...DOWN, hasClaim: false }], {}, ['removeMember 3']],
    ],
  ],
  [
    'a restart',
    [
      ['evicts a pod that is outdated', [{}, OUTDATED, {}], {}, ['evictPod 2']],
      ['not while another lags', [{}, OUTDATED, LAGGING], {}, []],
      ['not against the disruption budget', [{}, OUTDATED, {}], { disruptionsAllowed: 0 }, []],
      ['not before its StatefulSet has the template', [{}, { ...OUTDATED, isTemplateSeen: false }, {}], {}, []],
    ],
  ],
  [
    'without a quorum',
    [
      [
        'the survivor that knows most is saved',
        [DOWN, LAGGING, {}, DOWN, DOWN],
        { ...LOST_QUORUM, size: 5 },
        ['takeSnapshot 3'],
      ],
      ['not one that is behind the last snapshot', [DOWN, DOWN, { revision: 49 }], LOST_QUORUM, []],
      ['a learner is not told to found a cluster', [DOWN, DOWN, { ...LEARNER, ...DOWN }], LOST_QUORUM, []],
    ],
  ],
])('%s', (_, rows) =>
  test.each(rows)('%s', (_, members, circumstances, deeds) =>
    expect(deedsIn(situationOf(members, circumstances))).toEqual(deeds),
  ),
);

test('a learner that is reshaped without a quorum keeps whom it joins', () => {
  const situation = situationOf([{ ...LEARNER, ...DOWN }, DOWN, DOWN], { ...LOST_QUORUM, shape: OTHER_SHAPE });
  expect(stepsIn(situation)).toMatchObject([{ target: 'ConfigMap/locks-etcd-1', changes: { data: undefined } }]);
});

test('the first member gets no second empty volume, once it has been a cluster', () => {
  const first = [{ ...LEARNER, ...DOWN, hasClaim: false }];
  const deedsWith = (clusterId) => deedsIn(situationOf(first, { hasQuorum: false, memo: { clusterId } }));
  expect([deedsWith(undefined), deedsWith(CLUSTER_ID)]).toEqual([
    ['createObject 1'],
    expect.not.arrayContaining(['createObject 1']),
  ]);
});

test('nothing is changed in another cluster than the one that it has had', () => {
  const situation = situationOf([{}, {}, {}], { size: 5, memo: { clusterId: 'another' } });
  expect([decideEtcd(situation).findings[0].reason, deedsIn(situation)]).toEqual(['OtherCluster', []]);
});
