// Installs the project outside the checkout, from a tarball and from a git URL, and uses it there.
import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { listProcesses } from '../dist/sandbox/host/process-table.js';

const root = mkdtempSync(join(tmpdir(), 'outrigger-package-'));
const maxBuffer = 2 ** 26;
const run = (cwd, [command, ...args], env = process.env) =>
  execFileSync(command, args, { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'], maxBuffer });

const npm = async (cwd, ...args) =>
  (await promisify(execFile)('npm', ['--loglevel=error', ...args], { cwd, maxBuffer })).stdout;

async function tarball() {
  await npm('.', 'pack', '--pack-destination', root);
  return join(
    root,
    readdirSync(root).find((file) => file.endsWith('.tgz')),
  );
}

/** A repository of the files as they are now, committed or not. */
function gitUrl() {
  const folder = join(root, 'repository');
  const files = run('.', ['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard']).split('\0');
  for (const file of files.filter(existsSync)) cpSync(file, join(folder, file));
  for (const command of ['init -q', 'add .', '-c user.name=test -c user.email=test@example.com commit -q -m Test'])
    run(folder, ['git', ...command.split(' ')]);
  return `git+file://${folder}`;
}

async function install(name, source) {
  const folder = join(root, name);
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{ "private": true }');
  await npm(folder, 'install', '--prefer-offline', await source);
  return folder;
}

function digestsIn(folder) {
  const home = join(folder, 'node_modules/outrigger');
  const files = readdirSync(home, { recursive: true }).filter(
    (file) => !file.startsWith('node_modules') && statSync(join(home, file)).isFile(),
  );
  const digestOf = (file) =>
    createHash('sha256')
      .update(readFileSync(join(home, file)))
      .digest('hex');
  return Object.fromEntries(files.map((file) => [file, digestOf(file)]));
}

function synthesize(folder) {
  cpSync(join(folder, 'node_modules/outrigger/examples/app.mjs'), join(folder, 'app.mjs'));
  run(folder, [process.execPath, 'app.mjs'], { CDK_OUTDIR: 'cdk.out' });
  assert.deepEqual(
    readdirSync(join(folder, 'cdk.out')).filter((file) => file.endsWith('.template.json')),
    ['outrigger-cluster-prod.template.json', 'outrigger-cluster-staging.template.json', 'outrigger.template.json'],
  );
}

function tour(folder) {
  const told = run(folder, [join(folder, 'node_modules/.bin/outrigger'), 'demo'], { ...process.env, TMPDIR: folder });
  for (const heading of ['A certificate is issued', 'It is renewed', 'It is repaired', 'That was the tour'])
    assert.ok(told.includes(heading), `The demo did not get to "${heading}":\n${told}`);
  const left = listProcesses().filter(({ command }) => command.includes(folder));
  assert.deepEqual(left, [], 'The demo left processes.');
}

try {
  const installs = [install('cloned', gitUrl()), install('packed', tarball())];
  await Promise.allSettled(installs); // neither may still be writing when its folder is removed
  const [cloned, packed] = await Promise.all(installs);
  const digests = digestsIn(packed);
  for (const file of ['LICENSE', 'dist/NOTICES.txt', 'dist/cdk/index.d.ts'])
    assert.ok(digests[file], `It lacks ${file}.`);
  assert.deepEqual(digestsIn(cloned), digests, 'Two builds in two places gave different files.');
  [packed, cloned].forEach(synthesize);
  tour(packed); // which stands for both, since their files are the same

  const { components } = JSON.parse(await npm('.', 'run', '--silent', 'sbom'));
  const listed = new Set(components.map((each) => each['bom-ref']));
  const bundled = [...readFileSync('dist/NOTICES.txt', 'utf8').matchAll(/^=== (\S+) (\S+) \(/gm)].map(
    ([, name, version]) => `${name}@${version}`,
  );
  assert.ok(bundled.some((each) => each.startsWith('zod@')));
  assert.deepEqual(
    bundled.filter((each) => !listed.has(each)),
    [],
    'The SBOM lacks packages that are bundled.',
  );
  console.log('From a tarball and from git it is the same, byte for byte. It runs the demo and synthesizes.');
} finally {
  rmSync(root, { recursive: true, force: true });
}
