import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { recommendCommand } from '../../../cli/rightsizing/recommend.js';
import { UserError } from '../../../shared/errors.js';
import { HOUR } from '../../../shared/time/duration.js';

const times = Array.from({ length: 48 }, (_, hour) => new Date(Date.UTC(2030, 0, 12) + hour * HOUR));
const iso = (time) => time.toISOString();
const csv = (row, header = 'workload,timestamp,cpu,memory') => [header, ...times.map(row)].join('\n');
const withTimes = (spell) => csv((time) => `web,${spell(time)},0.5,1048576000`);
const withCells = (cells, delimiter = ',') =>
  csv(
    (time) => ['web', iso(time), ...cells].join(delimiter),
    'workload,timestamp,cpu,memory'.replaceAll(',', delimiter),
  );
const PLAIN = withTimes(iso);

const folder = mkdtempSync(join(tmpdir(), 'outrigger-usage-'));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => jest.restoreAllMocks());

function run(input, ...flags) {
  const [log, error] = ['log', 'error'].map((name) => jest.spyOn(console, name).mockImplementation(() => {}));
  writeFileSync(join(folder, 'usage.csv'), input);
  recommendCommand().parse([join(folder, 'usage.csv'), '-o', 'json', ...flags], { from: 'user' });
  return { stderr: error.mock.calls.join('\n'), items: JSON.parse(log.mock.calls[0][0]) };
}

const piped = (input) =>
  spawnSync(process.execPath, ['dist/cli/main.js', 'recommend', '-', '-o', 'json'], { input, encoding: 'utf8' });

test('the standard input is read as a file is, and a refusal prints its cause alone', () => {
  const { status, stdout, stderr } = piped(PLAIN);
  expect({ status, stderr, items: JSON.parse(stdout) }).toEqual({ status: 0, ...run(PLAIN) });
  expect(piped('')).toMatchObject({ status: 1, stdout: '', stderr: expect.stringMatching(/^.*has no column.*\n$/) });
});

test.each([
  ['as it is written', PLAIN],
  ['quantities', withCells(['500m', '1000Mi'])],
  [
    "Excel's UTF-16, with tabs",
    Buffer.from(`\uFEFF${withCells([0.5, 1048576000], '\t').replaceAll('\n', '\r\n')}`, 'utf16le'),
  ],
  ['semicolons, a decimal comma and grouped digits', `\uFEFFsep=;\n${withCells(['0,5', '1.048.576.000'], ';')}`],
  ['quoted thousands and an exponent', withCells(['5E-01', '"1,048,576,000"'])],
  [
    'a title, other columns and empty rows',
    `Usage, January\n\n${csv((time) => `x,1048576000,0.5,${iso(time)},web\n,,,,`, 'Pod, Memory,CPU,"Timestamp",Workload')}`,
  ],
  ['two exports, one after the other', `${PLAIN}\n${PLAIN}`],
  ['rows with no value', `${PLAIN}\nweb,2030-01-12 00:30,NaN,\nweb,2030-01-12 00:40,#N/A,+Inf`],
  ['seconds since 1970', withTimes((time) => time / 1000)],
  ["a spreadsheet's serial days", withTimes((time) => (time / 86_400_000 + 25_569).toFixed(6))],
  ['American dates', withTimes((time) => `"${time.toLocaleString('en-US', { timeZone: 'UTC' })}"`)],
  ['German dates', withTimes((time) => `"${time.toLocaleString('de-DE', { timeZone: 'UTC' })}"`)],
])('%s', (_, input) => {
  expect(run(input)).toMatchObject({
    stderr: '',
    items: [{ workload: 'web', cpu: 0.56, memory: 1100 * 2 ** 20, confidence: 'Low' }],
  });
});

test.each([
  ['an empty file', '', /has no column workload, timestamp, cpu, memory/],
  ['a missing column', csv(() => 'a,b,c', 'workload,timestamp,cpu'), /has no column memory/],
  ['a unit that is no quantity', withCells(['0.5', '1000 MB']), /line 2: memory is "1000 MB"\. Write bytes/],
  ['a number that could be two', withCells(['0.5', '"1,024Mi"']), /line 2: memory is "1,024Mi"/],
  ['memory in another unit', withCells(['0.5', '1000']), /no memory above 1000 bytes/],
  ['a decimal comma among commas', withCells(['0,5', '1048576000']), /Line 2 has more cells than the header/],
  ['a date that there is not', withTimes(() => '2030-02-30T00:00:00Z'), /line 2: timestamp is "2030-02-30/],
  ['dates that could be either way round', withTimes(() => '1/2/2030 0:00'), /--dates day-first or month-first/],
])('%s is refused with its cause', (_, input, message) => {
  expect(() => run(input)).toThrow(message);
  expect(() => run(input)).toThrow(UserError);
});

test('--dates settles the order', () => {
  const input = withTimes((time) => `${time.getUTCDate() - 10}/1/2030 ${time.getUTCHours()}:00`);
  expect(run(input, '--dates', 'day-first').items[0].why).toContain('500m');
});

test('a workload with too little usage gets no advice, and is named', () => {
  const { items, stderr } = run(`${PLAIN}\n__proto__,2030-01-12,1,1Gi`);
  expect([items.map(({ workload }) => workload), stderr]).toEqual([
    ['web'],
    expect.stringContaining('No advice for __proto__'),
  ]);
});
