import { parseManifests } from '../../../shared/manifests/parse.js';

const HEAD = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n';
const times = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join('');

test.each([
  ['a flat list of 8 MB', `x: [${'1,'.repeat(4_000_000)}1]`, /^line 4: .*more than 350,000 values/],
  ['the same in many documents', `---\n[${'1,'.repeat(100_000)}]\n`.repeat(40), /too many short values/],
  ['a million commas', `x: [${','.repeat(1_000_000)}]`, /more than 350,000 values/],
  ['a long block list', `x:\n${'-\n'.repeat(500_000)}`, /more than 350,000 values/],
  [
    'one long anchor used 990 times',
    `a: &a "${'x'.repeat(500_000)}"\nb: [${'*a,'.repeat(990)}]`,
    /add more than 8 MiB/,
  ],
  [
    '12,000 anchors',
    times(12_000, (index) => `a${index}: &a${index} x\nb${index}: *a${index}\n`),
    /more than 1000 times/,
  ],
  ['an anchor that contains itself', 'a: &a [*a]', /contain themselves/],
])('%s is refused', (_, body, message) => {
  expect(() => parseManifests(HEAD + body)).toThrow(message);
});

test('the limits count each document by itself, and no text inside a scalar', () => {
  const document = `${HEAD}a: &a x\nb: [${'*a,'.repeat(600)}]\nc: |\n${'  *a, - [\n'.repeat(2000)}`;
  expect(parseManifests([document, document].join('---\n')).map(({ manifest }) => manifest.b.length)).toEqual([
    600, 600,
  ]);
});
