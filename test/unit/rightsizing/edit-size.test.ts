import { withSize } from '../../../functions/rightsizing/git/edit-size.js';
import { READ_GIT_CREDENTIALS, repositoriesSetting } from '../../../functions/rightsizing/git/repositories.js';

const workload = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web', namespace: 'shop' },
  spec: { template: { spec: { containers: [{ name: 'app' }] } } },
};
const size = (cpu) => [{ name: 'app', requests: { cpu }, limits: {} }];
const resize = { workload, from: size(1000), to: size(200) };
const valuesKeys = [{ container: 'app', keys: ['resources'] }];
const inValues = (text, edit) => withSize('values.yaml', text, { ...resize, valuesKeys, ...edit });

test.each([
  ['resources:\n    requests:\n        cpu: 1  # why\n', 'resources:\n    requests:\n        cpu: 200m  # why\n'],
  ["resources: {requests: {cpu: '1000m'}}", "resources: {requests: {cpu: '200m'}}"],
  ['resources: {}\n  # limits:\n', 'resources: { requests: { cpu: 200m } }\n  # limits:\n'],
  ['resources: # none\na: 1\n', 'resources: { requests: { cpu: 200m } } # none\na: 1\n'],
  ['resources: {limits: {cpu: 2}}\n', 'resources: {limits: {cpu: 2}, requests: { cpu: 200m }}\n'],
  [
    'resources:\r\n  limits:\r\n    cpu: 2 # x\r\n\r\n# b\r\nb: 1\r\n',
    'resources:\r\n  limits:\r\n    cpu: 2 # x\r\n  requests:\r\n    cpu: 200m\r\n\r\n# b\r\nb: 1\r\n',
  ],
  ['a: 1', 'a: 1\nresources:\n  requests:\n    cpu: 200m\n'],
  ['# Empty.\n', '# Empty.\nresources:\n  requests:\n    cpu: 200m\n'],
  ['resources: {requests: {cpu: 0.2}}', 'resources: {requests: {cpu: 0.2}}'],
])('the values %j become %j', (before, after) => expect(inValues(before)).toBe(after));

test.each([
  ['resources:\n  requests:\n    cpu: 1\n    memory: 1Gi\n', 'resources:\n  requests:\n    memory: 1Gi\n'],
  ['resources:\n  requests:\n    cpu: 1\n', 'resources:\n  requests:\n    {}\n'],
  ['resources: { requests: { memory: 1Gi, cpu: 1 } }', 'resources: { requests: { memory: 1Gi } }'],
])('a revert removes the request that was added to %j', (before, after) =>
  expect(inValues(before, { to: size(undefined) })).toBe(after),
);

test.each([
  ['resources: &all {requests: {cpu: 1}}\nother: *all\n', /other values too/],
  ['all: &all {requests: {cpu: 1}}\nresources: *all\n', /an alias/],
  ['all: &all {resources: {limits: {cpu: 2}}}\n<<: *all\n', /other values too/],
  ['resources: {requests: {cpu: 3}}', /not what the workload runs with/],
  ['resources: [', /not valid YAML/],
])('the values %j are refused', (text, message) => expect(() => inValues(text)).toThrow(message));

const manifest = (name, cpu) =>
  `kind: Deployment\nmetadata: {name: ${name}}\nspec:\n  template:\n    spec:\n      containers:\n      - name: app\n        resources:\n          requests:\n            cpu: ${cpu}\n`;

test("only the workload's own document changes", () => {
  const both = (cpu) => `${manifest('web', cpu)}---\n${manifest('web-api', 1)}`;
  expect(withSize('all.yaml', both(1), resize)).toBe(both('200m'));
  expect(() => withSize('all.yaml', manifest('web-api', 1), resize)).toThrow(/has no Deployment web/);
});

test.each(['resources:\n- ../base # shared\n', 'patches:\n  - path: other.yaml\nimages: []\n'])(
  'the kustomization %j gains one patch, which is then edited',
  (text) => {
    const first = withSize('prod/kustomization.yaml', text, resize);
    expect(first).toMatch(/- patch: \|\n +apiVersion: apps\/v1\n[^]*name: web\n[^]*- name: app\n[^]*cpu: 200m\n/);
    expect(first.split('\n')).toEqual(expect.arrayContaining(text.split('\n')));
    const second = withSize('prod/kustomization.yaml', first, { workload, from: size(200), to: size(300) });
    expect(second).toBe(first.replace('200m', '300m'));
  },
);

describe('the setting', () => {
  const repository = {
    name: 'deploy',
    github: 'acme/deploy',
    secretId: 'git/deploy',
    allow: [{ namespaces: ['*'], files: ['apps/{namespace}/**'] }],
  };

  test.each([
    [{}, true],
    [{ gitlab: 'acme/deploy' }, false],
    [{ github: 'acme/..' }, false],
    [{ apiUrl: 'http://git.example.com' }, false],
    [{ allow: undefined }, false],
  ])('with %j is valid: %s', (fields, isValid) =>
    expect(repositoriesSetting.safeParse([{ ...repository, ...fields }]).success).toBe(isValid),
  );

  test('grants only the secrets that a managed cluster names', () => {
    const repositories = [repository];
    const arns = [{}, { repositories, mode: 'observe' }, { repositories }].map(
      (cluster) => READ_GIT_CREDENTIALS.on.fromSettings([cluster]).arns,
    );
    expect(arns).toEqual([[], [], ['secretsmanager:secret:git/deploy-??????']]);
  });
});
