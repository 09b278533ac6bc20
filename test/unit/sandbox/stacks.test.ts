import { HalfCreated } from '../../../sandbox/cloudformation/resources.js';
import { Stacks } from '../../../sandbox/cloudformation/stacks.js';

let stacks, calls, isDown;
beforeEach(() => {
  [stacks, calls, isDown] = [new Stacks(), [], false];
  const provider = {
    put({ name, properties: { value } }, previous) {
      calls.push(`${previous ? 'update' : 'create'} ${name} ${value}`);
      if (value === 'bad' || isDown) throw previous ? new Error('No.') : new HalfCreated('No.', { Ref: name });
      return { Ref: name };
    },
    remove({ name }) {
      calls.push(`delete ${name}`);
      if (isDown) throw new Error('No.');
    },
  };
  stacks.provide({ Thing: provider, 'AWS::IAM::Role': provider });
});

const thing = (value, more) => ({ Type: 'Thing', Properties: { value }, ...more });
const deploy = (Resources, more) => ((calls = []), stacks.deploy('s', { Resources, ...more }));

test('a failed create deletes what it has made, but for what is retained', async () => {
  const kept = { A: thing(1, { DeletionPolicy: 'Retain' }), B: thing(1, { DeletionPolicy: 'RetainExceptOnCreate' }) };
  await expect(deploy({ ...kept, C: thing('bad') })).rejects.toThrow(/^No\.$/);
  expect([calls.slice(3), stacks.all('Thing').map(({ name }) => name)]).toEqual([
    ['delete s-C', 'delete s-B'],
    ['s-A'],
  ]);
});

test('a failed update sends the old properties, also to the resource that failed, and keeps what it had replaced', async () => {
  const role = (Path) => ({ Type: 'AWS::IAM::Role', Properties: { Path, value: Path } });
  await deploy({ A: thing(1), Role: role('/a/'), B: thing(1) });
  await expect(deploy({ A: thing(2), Role: role('/b/'), New: thing(1), B: thing('bad') })).rejects.toThrow(/^No\.$/);
  expect(calls.slice(4)).toEqual(['update s-A 1', 'update s-B 1', 'delete s-New', 'delete s-Role2']);
  expect(stacks.all('AWS::IAM::Role')).toMatchObject([{ name: 's-Role' }]);
});

test.each([
  ['ROLLBACK_FAILED', []],
  ['UPDATE_ROLLBACK_FAILED', [{ A: thing(1) }]],
])('a rollback that fails leaves the stack in %s', async (status, earlier) => {
  for (const resources of earlier) await deploy(resources);
  isDown = true;
  await expect(deploy({ A: thing(2) })).rejects.toThrow(`in ${status}`);
  isDown = false;
  await expect(deploy({ A: thing(3) })).rejects.toThrow('cannot be updated');
});

test('an export in use cannot be removed, and an unchanged stack does not see a new output', async () => {
  const outputs = (value, isExported = true) => ({
    Outputs: { Weak: { Value: value }, ...(isExported && { Strong: { Value: 'x', Export: { Name: 'x' } } }) },
  });
  const weak = { 'Fn::GetStackOutput': { StackName: 's', OutputName: 'Weak' } };
  const user = { Resources: { A: thing({ 'Fn::ImportValue': 'x' }), B: thing(weak) } };
  await deploy({}, outputs('old'));
  await stacks.deploy('user', user);
  await expect(deploy({}, outputs('old', false))).rejects.toThrow('since user uses it');
  await deploy({}, outputs('new'));
  await stacks.deploy('user', user);
  expect(stacks.all('Thing').map(({ properties }) => properties.value)).toEqual(['x', 'old']);
});
