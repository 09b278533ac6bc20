import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { shellLinesFor } from '../../../sandbox/environment.js';
import { kubectl } from '../../../sandbox/run.js';
import { MINUTE } from '../../../shared/time/duration.js';
import { Place } from '../../support/cluster.js';
import { eventually } from '../../support/eventually.js';
import { fill, psql } from '../../support/psql.js';
import { cliJson, newPlace, sandbox, state } from '../../support/shared-sandbox.js';

test('the commands of the guide recover an application with its data', async () => {
  const cwd = mkdtempSync(join(state.folder, 'guide-'));
  symlinkSync(resolve('examples'), join(cwd, 'examples'));
  const prelude = [
    ...shellLinesFor(state),
    `outrigger() { '${process.execPath}' '${resolve('dist/cli/main.js')}' "$@"; }`,
  ];
  const blocks = [...readFileSync('docs/recovery.md', 'utf8').matchAll(/```sh\n(.*?)\n```/gs)];
  const outputs = new Map();
  for (const line of blocks.flatMap(([, text]) => text.split('\n'))) {
    const options = { cwd, env: { PATH: process.env.PATH, HOME: cwd } };
    outputs.set(line, (await promisify(execFile)('bash', ['-c', [...prelude, line].join('\n')], options)).stdout);
  }
  const outputWith = (words) => [...outputs].find(([line]) => line.includes(words))[1];
  expect(outputWith('volume data-db-0 -n ledger --cluster sandbox-2')).toBe('monday\n');
  expect(outputWith('--dry-run')).toContain(
    'create backupschedules.outrigger.dev ledger/nightly: with spec.suspend patched',
  );

  for (const alias of ['sandbox', 'sandbox-2']) {
    await kubectl(state, `--context ${alias} delete oschedule,obackup,orestore --all -n outrigger-system`.split(' '));
    await kubectl(state, `--context ${alias} delete namespace ledger --wait=false`.split(' '));
  }
});

test("a PostgresCluster that is restored into another namespace has the backup's rows", async () => {
  const place = await newPlace();
  const copy = new Place(state, 'sandbox', `${place.namespace}-copy`);
  const advancing = (check) => eventually(() => sandbox.advance(MINUTE).then(check));
  await place.create('PostgresCluster', 'pg', { spec: {} });
  await place.create('PostgresDatabase', 'app', { spec: { clusterRef: { name: 'pg' }, secretName: 'app' } });
  await advancing(async () => expect(await place.ready('app', 'PostgresDatabase')).toMatchObject({ status: 'True' }));
  await fill(await place.secret('app'));
  await cliJson(`backup create plain -n ${place.namespace}`);
  await psql(await place.secret('app'), 'DELETE FROM orders');

  const system = new Place(state, 'sandbox', 'outrigger-system');
  const namespaceMapping = { [place.namespace]: copy.namespace };
  await system.create('Restore', copy.namespace, {
    spec: { backupName: 'plain', from: { namespace: place.namespace }, namespaceMapping },
  });
  await advancing(async () =>
    expect(await system.ready(copy.namespace, 'Restore')).toMatchObject({ reason: 'Completed' }),
  );
  expect(await psql(await copy.secret('app'), 'SELECT item FROM orders')).toBe('anchor\n');
  await system.delete('Restore', copy.namespace);
  await Promise.all([copy.clear(), system.connection.close()]);
});
