import { UnreachableError } from '../../shared/kube/errors.js';
import { AuditLog } from '../../shared/store/audit.js';
import { checkPair } from '../support/invariants.js';
import { CALLER, Rig } from '../support/rig.js';

let rig, place;

beforeEach(async () => {
  rig = await Rig.create();
  place = rig.place;
  await place.issuer();
  await place.certificate('web');
  await place.certificate('broken', { issuerRef: { name: 'nobody' } });
  await rig.sweep();
});

const namesIn = ({ items }) => items.map(({ name }) => name);

async function allPages(route, input) {
  const pages = [await rig.api(route, input)];
  while (pages.at(-1).next) pages.push(await rig.api(route, { ...input, cursor: pages.at(-1).next }));
  return pages;
}

test.each([
  [{}, ['broken', 'web', 'self']],
  [{ kind: 'CERTIFICATES' }, ['broken', 'web']],
  [{ kind: 'oissuer' }, ['self']],
  [{ ready: false }, ['broken']],
  [{ ready: true, kind: 'Certificate' }, ['web']],
  [{ namespace: 'elsewhere' }, []],
])('resources with %j are %j', async (filter, names) =>
  expect(namesIn(await rig.api('resources', filter))).toEqual(names),
);

test('pages of any size give each resource once, across clusters', async () => {
  const twin = new Rig(place, {});
  await twin.sweep();
  const api = rig.api.bind(rig);
  rig.api = (name, input) => api(name, input, { clusters: [rig.cluster, twin.cluster] });
  const whole = (await rig.api('resources', {})).items;
  expect(whole).toHaveLength(6);
  for (const limit of [1, 2, 3, 5])
    expect((await allPages('resources', { limit })).flatMap(({ items }) => items)).toEqual(whole);
});

test('one resource comes with its status and its history', async () => {
  await rig.command('renew', 'web', { reason: 'A key may have leaked' });
  const { resource, status, history } = await rig.api('resource', rig.address('web'));
  const serialNumber = checkPair(await place.secret('web-tls')).serialNumber;
  expect([resource.ready, status.serialNumber]).toEqual(['True', serialNumber]);
  expect(history).toMatchObject([
    {
      action: 'issue',
      before: { serialNumber: history[2].after.serialNumber },
      after: { serialNumber },
      why: expect.stringContaining(CALLER),
    },
    { action: 'renew', actor: CALLER, why: 'A key may have leaked' },
    { action: 'issue', target: `Secret/${place.namespace}/web-tls` },
  ]);
});

test('each renew is met exactly once', async () => {
  await rig.command('renew', 'web');
  await rig.sweep('2d');
  await rig.command('reconcile', 'web');
  expect(rig.issued).toBe(2);
  await rig.command('renew', 'web');
  expect(rig.issued).toBe(3);
});

test('while the cluster is down it answers from what it knew, says how old that is, and takes a pause', async () => {
  expect((await rig.api('resources')).knowledge).toEqual([
    { cluster: rig.cluster.alias, asOf: '2030-01-01T00:00:00Z', stale: false },
  ]);
  rig.intercept = () => Promise.reject(new UnreachableError('The API server does not answer'));
  await rig.sweep('10m');

  const { items, knowledge, now } = await rig.api('resources', { kind: 'ocert', ready: true });
  expect([items.length, now, knowledge[0]]).toEqual([
    1,
    '2030-01-01T00:10:00Z',
    expect.objectContaining({ asOf: '2030-01-01T00:00:00Z', stale: true }),
  ]);
  await rig.command('pause', 'web', { all: true });
  const { clusters, pauses } = await rig.api('clusters');
  expect(clusters[0]).toMatchObject({
    healthy: false,
    resources: 3,
    notReady: 1,
    problems: expect.arrayContaining([expect.stringContaining('does not answer')]),
  });
  expect(pauses).toMatchObject([{ by: CALLER, all: true }]);

  rig.intercept = async () => {};
  await rig.sweep('61d');
  expect(rig.issued).toBe(1);
});

test('a pause cannot be loosened by another, and resume counts those that are left', async () => {
  const cluster = rig.cluster.alias;
  await rig.api('pause', { cluster, all: true, for: '2h', reason: 'Freeze' });
  for (const weaker of [{ for: '3h' }, { all: true, for: '1h' }]) {
    await expect(rig.api('pause', { cluster, ...weaker })).rejects.toMatchObject({
      code: 'AlreadyPaused',
      message: expect.stringContaining('(Freeze)'),
    });
  }
  await rig.api('pause', { cluster, all: true });
  await rig.command('pause', 'web');
  expect((await rig.api('resume', { cluster })).message).toContain('Pauses within it that still hold: 1.');
});

test('renew says when a suspension holds it back', async () => {
  await place.patch('Certificate', 'web', { spec: { suspend: true } });
  await rig.reconcile('web');
  expect((await rig.command('renew', 'web')).message).toContain('until spec.suspend is removed');
});

test('resume says when a wider pause still holds', async () => {
  await rig.api('pause', { cluster: rig.cluster.alias, reason: 'Freeze' });
  expect((await rig.command('resume', 'web')).message).toContain('still paused');
});

test.each([
  ['resources', { limit: 501 }, 400, '<=500'],
  ['resources', { cluster: 'nowhere' }, 404, 'There are: rig-'],
  ['resources', { kind: 'pods' }, 400, 'There are: Certificate, Issuer'],
  ['resources', { kind: 'runbook' }, 400, 'Add containment to the setting capabilities'],
  ['resources', { cursor: 'nonsense' }, 400, 'Start again'],
  ['resources', { color: 'red' }, 400, 'It takes: cluster, kind'],
  ['audit', { cursor: 'nonsense' }, 400, 'Start again'],
  ['audit', { since: 'yesterday' }, 400, 'since:'],
  ['pause', { namespace: 'shop' }, 400, 'give cluster, kind and name'],
  ['pause', { cluster: '' }, 404, 'There is no cluster'],
  ['pause', { for: 'a while' }, 400, 'such as 2h'],
  ['pause', { reason: 'x'.repeat(501) }, 400, '<=500'],
  ['approve', { plan: 'abc', for: '8d' }, 400, 'at most 7d'],
  ['approve', { plan: 'abc' }, 409, 'No open plan'],
])('%s with %j is refused with a cause', async (route, input, status, cause) => {
  await expect(rig.api(route, input)).rejects.toMatchObject({
    status,
    code: expect.any(String),
    message: expect.stringContaining(cause),
  });
  expect((await rig.api('clusters')).pauses).toEqual([]);
});

test('a bad body, a resource that is not there and a kind that cannot renew are refused, and that is audited', async () => {
  await expect(rig.api('pause', {}, { body: '{"all": tru' })).rejects.toMatchObject({
    status: 400,
    message: 'The body is not JSON.',
  });
  await expect(rig.api('pause', {}, { body: ' '.repeat(8193) })).rejects.toMatchObject({ status: 413 });
  await expect(rig.api('pause', rig.address('typo'))).rejects.toMatchObject({ status: 404 });
  await expect(rig.api('renew', { ...rig.address('self'), kind: 'Issuer' })).rejects.toMatchObject({
    code: 'NotRenewable',
  });
  expect((await rig.audit()).filter(({ actor }) => actor === CALLER).map(({ outcome }) => outcome)).toEqual(
    Array(4).fill('Refused'),
  );
});

describe('the audit trail', () => {
  test('is paged and filtered, the newest first', async () => {
    for (let hour = 1; hour <= 4; hour++) {
      rig.pass('1h');
      await rig.api('reconcile', { ...rig.address(hour % 2 ? 'web' : 'broken'), reason: `Hour ${hour}` });
    }
    const reasons = async (input) =>
      (await allPages('audit', input)).flatMap(({ items }) => items.map(({ why }) => why.slice(0, 6)));
    expect(await reasons({ limit: 2 })).toEqual(['Hour 4', 'Hour 3', 'Hour 2', 'Hour 1', 'Secret']);
    expect(await reasons({ limit: 1, ...rig.address('broken') })).toEqual(['Hour 4', 'Hour 2']);
    expect(await reasons({ since: '2030-01-01T04:00:00+01:00' })).toEqual(['Hour 4', 'Hour 3']);
  });

  test('keeps the first word on an entry', async () => {
    const [entry] = await rig.audit();
    await new AuditLog(rig.table, rig.clock).append({ ...entry, outcome: 'Failed' });
    expect(await rig.audit()).toEqual([entry]);
  });

  test('is copied to the bucket, each entry once, a late one too', async () => {
    await rig.sweep('3m');
    await rig.command('renew', 'web');
    await new AuditLog(rig.table, rig.clock).append({
      ...(await rig.audit())[0],
      id: 'late',
      time: '2029-01-01T00:00:00.000Z',
    });
    for (const wait of ['1m', '2m', '1m']) await rig.sweep(wait);

    const files = [...rig.archive].filter(([key]) => key.startsWith('audit/'));
    const copied = files.flatMap(([, body]) =>
      body
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line)),
    );
    expect(copied).toEqual(await rig.audit());
    expect(files.map(([key]) => key)).toEqual(
      Array(2).fill(expect.stringMatching(new RegExp(`^audit/${rig.cluster.alias}/2030/01/01/[\\w.-]+\\.jsonl$`))),
    );
  });

  test('that cannot be written loses no entry, and lets no second change be made', async () => {
    rig.around = (call, send) => (call.name === 'PutItem' ? Promise.reject(new Error('The table is down')) : send());
    await rig.sweep('61d');
    await place.delete('Secret', 'web-tls');
    await rig.sweep('1m');
    expect(rig.issued).toBe(2);

    rig.around = (_, send) => send();
    await rig.sweep('1m');
    expect((await rig.audit()).map(({ action, outcome }) => `${action} ${outcome}`)).toEqual(
      Array(3).fill('issue Succeeded'),
    );
  });
});
