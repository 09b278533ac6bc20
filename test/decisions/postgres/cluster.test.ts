import { secretStep } from '../../../functions/postgres/cluster/admin.js';
import { decideCluster } from '../../../functions/postgres/cluster/decide.js';
import { objectionToAdoption } from '../../../functions/postgres/cluster/limits.js';
import { keyOfStep } from '../../../functions/postgres/cluster/state.js';
import { base64, OWNER_ANNOTATIONS } from '../../../shared/secrets/content.js';
import { MINUTE } from '../../../shared/time/duration.js';

// The guards of the decision that the stand-in for RDS cannot easily be brought to.

const NOW = Date.parse('2030-01-01T00:00:00Z');
const [LARGE, NEWER] = ['db.r7g.large', 'db.r8g.large'];
const FAILED = { state: 'failed' };
const FAILOVER = { requests: { failover: { id: 'asked', from: 'db-1' } } };
const DELETING = { deleting: true };

/** The first instance writes, unless told. */
const clusterOf = (instances) => ({
  ...{ id: 'db', resourceId: 'r', state: 'available', engine: 'aurora-postgresql', version: '16.8', isEncrypted: true },
  instances: instances.map((given, index) => ({
    ...{ id: `db-${index + 1}`, instanceClass: LARGE, state: 'available', isWriter: index === 0 },
    ...given,
  })),
});

function situationOf(instances, spec, more) {
  const resource = { metadata: { namespace: 'shop', name: 'orders', generation: 1 }, spec };
  const seen = { id: 'db', settings: {}, cluster: clusterOf(instances), login: 'accepted', upgrade: '17.5' };
  const situation = { resource, seen: { ...seen, snapshots: [], tenants: [] }, now: new Date(NOW), ...more };
  const { labels, annotations, data } = secretStep(situation).content();
  situation.seen.secret = {
    metadata: { name: 'orders-admin', labels, annotations },
    data: { ...data, password: base64('a-password') },
  };
  return situation;
}

/** Once the guardrails have let its plan in. */
function stepsIn(situation) {
  const { plan, finishedStages } = decideCluster(situation);
  const stage = plan?.steps.find((step) => !finishedStages.includes(step.stage))?.stage;
  return decideCluster({ ...situation, plans: { run: stage && { id: 'run', phase: 'Running', plan, stage } } }).steps;
}

const deedsIn = (situation) =>
  stepsIn(situation).map(({ action, target, to }) => `${action} ${action === 'failOver' ? to : target}`);

describe.each([
  [
    'a broken reader',
    [
      ['is not made the writer', [{}, FAILED, {}], {}, FAILOVER, ['failOver db-3']],
      ['not even if it is the only one', [{}, FAILED], {}, FAILOVER, []],
      ['holds back an upgrade', [{}, FAILED], { version: '17' }, {}, []],
      ['holds back a change of class', [{}, FAILED], { instanceClass: NEWER }, {}, []],
    ],
  ],
  [
    'a spec beyond the limits',
    [
      ['adds no instance', [{}], { instances: 4 }, {}, []],
      ['resizes none', [{}], { instanceClass: 'db.r7g.16xlarge' }, {}, []],
      ['still leaves the failover that is asked for', [{}, {}], { instances: 4 }, FAILOVER, ['failOver db-2']],
    ],
  ],
  [
    'a change of class',
    [
      ['begins with a reader', [{}, {}], { instanceClass: NEWER }, {}, ['resizeInstance db-2']],
      ['is not asked for while it is pending', [{}, { pendingClass: NEWER }], { instanceClass: NEWER }, {}, []],
    ],
  ],
  [
    'a deletion',
    [
      ['waits for an instance that is busy', [{}, { state: 'modifying' }], {}, DELETING, []],
      ['also beside a broken writer', [FAILED, { state: 'deleting' }], {}, DELETING, []],
      ['does not wait for a broken writer', [FAILED], {}, DELETING, ['removeInstance db-1']],
      [
        'nor for one that is listed after a broken reader',
        [
          { ...FAILED, isWriter: false },
          { ...FAILED, isWriter: true },
        ],
        {},
        DELETING,
        ['removeInstance db-1'],
      ],
    ],
  ],
])('%s', (_, rows) =>
  test.each(rows)('%s', (_, instances, spec, more, deeds) =>
    expect(deedsIn(situationOf(instances, spec, more))).toEqual(deeds),
  ),
);

test.each([
  [1, []],
  [3, ['addInstance db-2']],
])('a call that RDS took %i minutes ago, and does not show, is followed by %j', (minutes, deeds) => {
  const situation = situationOf([{}], { instances: 2 });
  const asked = { [keyOfStep(stepsIn(situation)[0])]: NOW - minutes * MINUTE };
  expect(deedsIn({ ...situation, memo: { asked } })).toEqual(deeds);
});

test('a failover that found no reader is not set off by a later one', () => {
  const { memo } = decideCluster(situationOf([{}], {}, FAILOVER));
  expect(deedsIn(situationOf([{}, {}], {}, { ...FAILOVER, memo }))).toEqual([]);
});

test("an adopted cluster does not take another resource's Secret", () => {
  const situation = situationOf([{}], { adopt: 'db' });
  situation.seen.secret.metadata.annotations[OWNER_ANNOTATIONS.PostgresCluster] = 'other';
  expect(decideCluster(situation)).toMatchObject({ findings: [{ reason: 'SecretConflict' }], steps: [] });
});

test.each([
  ['public address', clusterOf([{}, { isPublic: true }])],
  ['not Aurora PostgreSQL', { ...clusterOf([{}]), engine: 'aurora-mysql' }],
])('no cluster is adopted of which it must say "%s"', (words, cluster) =>
  expect(objectionToAdoption(cluster)).toEqual({ reason: 'CannotAdopt', message: expect.stringContaining(words) }),
);
