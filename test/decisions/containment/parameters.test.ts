import fc from 'fast-check';
import { checkParameters, valuesFromLabels } from '../../../functions/containment/runbook/parameters.js';
import { filled } from '../../../shared/references.js';

test.each([
  [{ type: 'integer' }, '-3', undefined],
  [{ type: 'integer' }, '1e3', 'a whole number'],
  [{ type: 'integer' }, '007', 'a whole number'],
  [{ type: 'integer' }, '', 'a whole number'],
  [{ type: 'integer', minimum: 0 }, '-1', 'at least 0'],
  [{ type: 'boolean' }, 'yes', 'true or false'],
  [{ values: ['a', 'b'] }, 'c', 'one of a, b'],
  [{}, 'two\nlines', 'one line of text'],
  [{}, 'x'.repeat(257), 'at most 256 characters'],
  [{}, '', undefined],
])('a parameter with %j, given %j', (fields, value, expected) => {
  expect(checkParameters([{ name: 'p', ...fields }], { p: value })).toEqual(
    expected ? { problem: expect.stringContaining(`must be ${expected}`) } : { values: { p: value } },
  );
});

test('a default of 0 or false is a default', () => {
  const declared = [
    { name: 'count', type: 'integer', default: 0 },
    { name: 'force', type: 'boolean', default: false },
  ];
  expect(checkParameters(declared, {})).toEqual({ values: { count: '0', force: 'false' } });
});

test('a name that every object has is a name like any other', () => {
  const declared = [{ name: 'constructor', fromLabel: 'toString' }];
  expect(checkParameters(declared, valuesFromLabels(declared, {}))).toEqual({
    problem: 'The parameter constructor is required.',
  });
});

test('a value goes in as it is, whatever it holds', () => {
  const value = fc.array(fc.constantFrom('$(a)', '$(b)', '$&', '$$', '$1', '\\', 'x')).map((parts) => parts.join(''));
  fc.assert(fc.property(value, value, (a, b) => filled('<$(a)|$(b)>', { a, b }) === `<${a}|${b}>`));
});
