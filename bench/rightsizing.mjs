// Replays usage: each day from the fourth is scored against what is recommended from all the days before it.
import { gunzipSync } from 'node:zlib';
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { readUsage } from '../dist/cli/rightsizing/usage-file.js';
import { table } from '../dist/cli/text.js';
import { recommend, withSamples } from '../dist/functions/rightsizing/definition.js';
import { highest, quantile, sum } from '../dist/shared/statistics.js';
import { MIB } from '../dist/shared/kube/quantity.js';
import { DAY } from '../dist/shared/time/duration.js';

const {
  values: options,
  positionals: [path],
} = parseArgs({ allowPositionals: true, options: { half: { type: 'string' }, spiky: { type: 'boolean' } } });
if (
  !path ||
  !statSync(path, { throwIfNoEntry: false })?.isFile() ||
  ![undefined, 'tuning', 'held-out'].includes(options.half)
) {
  console.error(
    'Name a file of traces, as "outrigger recommend" takes it or gzipped: npm run bench:rightsizing -- FILE [--spiky] [--half tuning|held-out]',
  );
  process.exit(1);
}

function read(file) {
  if (!file.endsWith('.gz')) return readUsage(file);
  const folder = mkdtempSync(join(tmpdir(), 'outrigger-bench-'));
  try {
    writeFileSync(join(folder, 'traces.csv'), gunzipSync(readFileSync(file)));
    return readUsage(join(folder, 'traces.csv'));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The upper edge of the bucket that holds the p90, with weights that halve each day. Buckets widen by 5%. */
function vpaTarget(points, firstBucket) {
  const last = highest(points.map(({ at }) => at));
  const weighted = points.map(({ at, value }) => ({ value, weight: 2 ** ((at - last) / DAY) }));
  let left = 0.9 * sum(weighted.map(({ weight }) => weight));
  const { value } = weighted.sort((a, b) => a.value - b.value).find(({ weight }) => (left -= weight) <= 0);
  const bucket = Math.floor(Math.log((value * 0.05) / firstBucket + 1) / Math.log(1.05));
  return ((firstBucket * (1.05 ** (bucket + 1) - 1)) / 0.05) * 1.15;
}

const valuesOf = (samples, resource) => samples.map((sample) => sample[resource]);

/** Each takes whole days of samples. The baselines are written from their documented defaults. */
const ALGORITHMS = {
  Outrigger(days) {
    const { cpu, memory } = recommend(withSamples({}, days.flat())) ?? {};
    return cpu && { cpu: cpu.request, memory: memory.request };
  },
  VPA(days) {
    const samples = days.flat().map(({ at, cpu }) => ({ at, value: cpu }));
    const peaks = days.map((day, index) => ({ at: index * DAY, value: highest(valuesOf(day, 'memory')) }));
    return { cpu: Math.max(25, vpaTarget(samples, 10)), memory: Math.max(250 * MIB, vpaTarget(peaks, 1e7)) };
  },
  KRR: (days) => ({
    cpu: Math.max(10, quantile(valuesOf(days.slice(-14).flat(), 'cpu'), 0.95)),
    memory: Math.max(100 * MIB, highest(valuesOf(days.slice(-14).flat(), 'memory')) * 1.15),
  }),
};

function daysOf(samples) {
  const whole = samples.filter(({ cpu, memory }) => cpu >= 0 && memory >= 0).sort((a, b) => a.at - b.at);
  const days = [];
  for (const sample of whole) (days[Math.floor((sample.at - whole[0].at) / DAY)] ??= []).push(sample);
  return days.filter(Boolean);
}

const mean = (values) => sum(values) / values.length;

function score(request, day) {
  const slack = (resource) => mean(valuesOf(day, resource).map((used) => Math.max(0, 1 - used / request[resource])));
  const over = (resource) => mean(valuesOf(day, resource).map((used) => Number(used > request[resource])));
  return [slack('cpu'), over('cpu'), slack('memory'), Number(over('memory') > 0)];
}

function replay(title, workloads) {
  const trials = workloads
    .map(daysOf)
    .flatMap((days) => days.slice(3).map((day, index) => ({ before: days.slice(0, index + 3), day })))
    .filter(({ before }) => ALGORITHMS.Outrigger(before));
  const [own, vpa, krr] = Object.values(ALGORITHMS).map((advise) => {
    const scores = trials.map(({ before, day }) => score(advise(before), day));
    return [0, 1, 2, 3].map((figure) => 100 * mean(valuesOf(scores, figure)));
  });
  const targets = options.spiky
    ? [
        ['CPU slack', 'at most 1.05 of VPA', own[0] <= 1.05 * vpa[0]],
        ['CPU over', 'under VPA', own[1] < vpa[1]],
        ['Memory slack', 'at most 1.07 of VPA', own[2] <= 1.07 * vpa[2]],
        ['Memory overrun days', 'under VPA', own[3] < vpa[3]],
      ]
    : [
        ['CPU slack', 'under VPA', own[0] < vpa[0]],
        ['CPU over', 'under VPA', own[1] < vpa[1]],
        ['Memory slack', 'at most VPA, under KRR', own[2] <= vpa[2] && own[2] < krr[2]],
        ['Memory overrun days', 'at most half of VPA', own[3] <= vpa[3] / 2],
      ];
  const rows = targets.map(([figure, target, isMet], index) => [
    figure,
    ...[own, vpa, krr].map((figures) => `${figures[index].toFixed(2)}%`),
    `${target}: ${isMet ? 'met' : 'MISSED'}`,
  ]);
  console.log(`\n${title}: ${workloads.length} workloads, ${trials.length} days scored`);
  console.log(table([['', ...Object.keys(ALGORITHMS), 'Target'], ...rows]).join('\n'));
  return targets.every(([, , isMet]) => isMet);
}

// In the order of their names, the workloads belong to the two halves in turn.
const workloads = [...read(path)]
  .sort(([a], [b]) => (a < b ? -1 : 1))
  .filter((_, index) => !options.half || index % 2 === Number(options.half === 'held-out'))
  .map(([, samples]) => samples);
const isMet = replay('As recorded', workloads);
// The same workloads, with their surprises on other days. It shows how much of the result is chance.
const backwards = workloads.map((samples) => {
  const times = valuesOf(samples, 'at');
  const mirror = highest(times) + times.reduce((a, b) => Math.min(a, b));
  return samples.map((sample) => ({ ...sample, at: mirror - sample.at }));
});
replay('With time reversed', backwards);
process.exitCode = isMet ? 0 : 1;
