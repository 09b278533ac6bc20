// How long each function's bundle takes to load, against an empty start of Node.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { catalog } from '../dist/functions/catalog.js';
import { DEPLOYMENT_FILE } from '../dist/shared/lambda/deployment.js';
import { VARIABLES } from '../dist/shared/lambda/variables.js';
import { judge, percentile } from './support.mjs';

const ROUNDS = 9;
const folder = mkdtempSync(join(tmpdir(), 'outrigger-bench-'));
const deployment = {
  name: 'bench',
  capabilities: catalog.map(({ name }) => name),
  clusters: [{ alias: 'a', name: 'a' }],
};
writeFileSync(join(folder, DEPLOYMENT_FILE), JSON.stringify(deployment));
writeFileSync(join(folder, 'empty.cjs'), '');
const env = {
  ...Object.fromEntries(Object.values(VARIABLES).map((name) => [name, '{}'])),
  LAMBDA_TASK_ROOT: folder,
  AWS_REGION: 'us-east-1',
  AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
  AWS_ACCESS_KEY_ID: 'none',
  AWS_SECRET_ACCESS_KEY: 'none',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_EXECUTION_ENV: 'AWS_Lambda_nodejs',
  AWS_LAMBDA_INITIALIZATION_TYPE: 'on-demand',
  AWS_XRAY_DAEMON_ADDRESS: '127.0.0.1:9', // so that tracing is set up
};

function timeOf(file) {
  const start = performance.now();
  execFileSync(process.execPath, ['--no-warnings', file], { env });
  return performance.now() - start;
}

const bundles = readdirSync('dist/bundles').filter((file) => file.endsWith('.cjs'));
const files = [join(folder, 'empty.cjs'), ...bundles.map((file) => resolve('dist/bundles', file))];
const rounds = Array.from({ length: ROUNDS }, () => files.map(timeOf));
rmSync(folder, { recursive: true });

const [empty, ...medians] = files.map((_, index) =>
  percentile(
    rounds.map((round) => round[index]),
    0.5,
  ),
);
console.log(`An empty start takes ${Math.round(empty)} ms.`);
bundles.forEach((file, index) => judge(`${file}, over an empty start`, medians[index] / empty, 3));
