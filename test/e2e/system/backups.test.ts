import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../../support/eventually.js';
import { NODE_IMAGE } from './image.js';
import { folder, newPlace } from './real-cluster.js';

let shop, journal;
beforeAll(async () => {
  shop = await newPlace();
  mkdirSync(join(folder, 'mounted'));
  journal = join(folder, 'mounted/journal');
  const container = { name: 'db', image: NODE_IMAGE, volumeMounts: [{ name: 'host', mountPath: '/host' }] };
  const volumes = [{ name: 'host', hostPath: { path: join(folder, 'mounted') } }];
  await shop.workload('db', { pod: { containers: [container], volumes, terminationGracePeriodSeconds: 1 } });
  await shop.patch('Deployment', 'db', { metadata: { annotations: { 'outrigger.dev/snapshot': 'false' } } });
  await shop.claim('data');
  await eventually(() => shop.rolledOut(), 120);
});

const script = (source, ...args) => ['node', '-e', source, ...args];
const noting = (text) => script("require('fs').appendFileSync('/host/journal', process.argv[1] + '\\n')", text);

test.each([
  ['succeeds', { command: noting('a b; $(c) & "ü"') }, 'Completed', 'a b; $(c) & "ü"\n'],
  ['exits with 3', { command: script("console.log('hunter2'); process.exit(3)") }, 'it exited with 3', ''],
  ['is not there', { command: ['absent'] }, 'the container could not start it', ''],
  ['hangs', { command: script('setTimeout(() => {}, 9000)'), timeout: '2s' }, 'it did not end within 2 s', ''],
])('when the hook before %s in a real container, the hook after runs', async (title, exec, outcome, noted) => {
  const earlier = existsSync(journal) ? readFileSync(journal, 'utf8') : '';
  const name = title.replaceAll(' ', '-');
  const hooks = { resources: [{ name: 'db', pre: [{ exec }], post: [{ exec: { command: noting('after') } }] }] };
  await shop.create('Backup', name, { spec: { hooks } });
  const { status } = await eventually(async () => {
    const backup = await shop.get('Backup', name);
    expect(backup.status.completionTimestamp).toBeDefined();
    return backup;
  });
  expect(status.problems?.[0] ?? status.phase).toContain(outcome);
  expect(JSON.stringify(status)).not.toContain('hunter2');
  expect(readFileSync(journal, 'utf8')).toBe(`${earlier}${noted}after\n`);
});
