import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { firstDifference, firstLoss } from '../../../functions/backups/restore/compare.js';
import { closingMember, memberOf, objectsOf, openingMember } from '../../../functions/backups/tar.js';
import { DamagedError, fromDocument } from '../../../shared/backups/manifest.js';
import { clusterRoles, configMaps } from '../../../shared/kube/builtins.js';
import { parseExactly, stringifyExactly } from '../../../shared/kube/json.js';

const time = new Date('2030-01-01T00:00:00Z');

test('joined members are one archive to tar, in the layout that Velero has', async () => {
  const long = (end) => ({ metadata: { namespace: 'shop', name: `${'a'.repeat(252)}${end}` } });
  const members = await Promise.all([
    openingMember(time),
    memberOf(clusterRoles, [{ metadata: { name: 'system:ünusual role' } }], time),
    memberOf(configMaps, [long('x'), long('y')], time),
    closingMember(),
  ]);
  const options = { input: Buffer.concat(members), encoding: 'utf8', env: { ...process.env, LC_ALL: 'C.UTF-8' } };
  const paths = execFileSync('tar', ['-tzf', '-'], options).trim().split('\n');
  expect(paths.slice(0, 3)).toEqual([
    'metadata/version',
    'resources/clusterroles.rbac.authorization.k8s.io/cluster/system:ünusual role.json',
    'resources/clusterroles.rbac.authorization.k8s.io/v1-preferredversion/cluster/system:ünusual role.json',
  ]);
  expect(new Set(paths).size).toBe(7);
  expect(Math.max(...paths.map((path) => path.split('/').at(-1).length))).toBe(255);
  expect(await objectsOf(members[2])).toEqual(
    [long('x'), long('y')].map((each) => ({ apiVersion: 'v1', kind: 'ConfigMap', ...each })),
  );
});

test('JSON comes back exactly, with 64-bit integers, and with text that only looks like them', () => {
  const long = fc.bigInt({ min: 2n ** 53n, max: 2n ** 63n - 1n }).chain((value) => fc.constantFrom(value, -value));
  const lookalike = fc.tuple(fc.constantFrom('', '":', '\\', '\\":['), long).map((parts) => parts.join(''));
  const leaf = fc.oneof(
    long,
    lookalike,
    fc.integer(),
    fc.string({ unit: 'binary' }),
    fc.constantFrom(0.5, 1e-7, 1.5e300, null),
  );
  fc.assert(
    fc.property(fc.array(fc.oneof(leaf, fc.dictionary(fc.oneof(lookalike, fc.string()), leaf))), (value) => {
      expect(parseExactly(stringifyExactly(value))).toEqual(value);
    }),
    { seed: 5 },
  );
  expect(stringifyExactly(parseExactly('{"a": [9007199254740993]}'))).toBe('{"a":[9007199254740993]}');
  const unusualKeys = '{"__proto__":{"a":1},"b":{"isLosslessNumber":true,"toJSON":1},"c":9007199254740993}';
  expect(stringifyExactly(parseExactly(unusualKeys))).toBe(unusualKeys);
});

test('a document of a later release is refused, and not taken for damage', () => {
  const read = () => fromDocument('{"format":3}', 'Its manifest');
  expect(read).toThrow('Its manifest has format 3, from a later release.');
  expect(read).not.toThrow(DamagedError);
});

test.each([
  [{ a: [1, 2] }, { a: [1, 2], b: null, c: [] }, undefined, undefined],
  [{ a: [{ name: 'app' }] }, { a: [{ name: 'sidecar' }, { name: 'app' }] }, undefined, 'a.0.name'],
  [{ a: 9007199254740993n }, { a: 9007199254740992n }, 'a', 'a'],
  [{ a: { b: false } }, {}, 'a', 'a'],
  [{ constructor: 'x' }, {}, 'constructor', 'constructor'],
  // In a NetworkPolicy, the one allows all and the other nothing.
  [{ ingress: [{}] }, {}, 'ingress', 'ingress'],
  [{ from: [{ podSelector: {} }] }, { from: [{ namespaceSelector: {} }] }, 'from.0.podSelector', 'from.0.podSelector'],
])('comparing %# finds its loss and its difference', (wanted, actual, loss, difference) =>
  expect([firstLoss(wanted, actual)?.join('.'), firstDifference(wanted, actual)?.join('.')]).toEqual([
    loss,
    difference,
  ]),
);
