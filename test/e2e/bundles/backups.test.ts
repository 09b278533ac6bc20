import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createApplication, fieldsIn, LARGEST, LONG_NAME, removeWidgetKind } from '../../support/application.js';
import { Place, uniqueName } from '../../support/cluster.js';
import { eventually } from '../../support/eventually.js';
import { checkPair } from '../../support/invariants.js';
import { cli, cliJson, newPlace, sandbox, state } from '../../support/shared-sandbox.js';
import { moveBackup, repository, snapshotIdsOf } from './bucket.js';

const scratch = () => mkdtempSync(join(state.folder, 'download-'));

test('a deployment that has only the bucket restores an application into another cluster, field by field', async () => {
  const tenant = await newPlace('sandbox-2');
  const widgets = await createApplication(tenant);
  const before = await fieldsIn(tenant);
  await cliJson(
    `backup create last --context sandbox-2 -n outrigger-system --include-namespaces ${tenant.namespace} --timeout 1m`,
  );
  await tenant.kubectl('delete obackup last -n outrigger-system');
  await removeWidgetKind(tenant, widgets);

  // After the move, only the bucket knows of the backup, and the deployment has never heard of its cluster.
  const alias = uniqueName('lost');
  const origin = await moveBackup({ cluster: 'sandbox-2', namespace: 'outrigger-system', name: 'last' }, alias);
  expect(await snapshotIdsOf(origin)).toHaveLength(1);

  expect((await cli(`backup list --cluster ${alias}`, 'read')).stdout).toMatch(/outrigger-system +last +Completed/);
  const restored = await cli(`restore last --from-cluster ${alias} --context sandbox -n outrigger-system --timeout 1m`);
  expect(restored).toMatchObject({ code: 0, stdout: expect.stringMatching(/: Completed. Objects: \d+ created/) });
  const heir = new Place(state, 'sandbox', tenant.namespace);
  await heir.rolledOut();
  expect(await fieldsIn(heir)).toEqual(before);

  await removeWidgetKind(heir, widgets);
  await heir.kubectl('delete orestore --all -n outrigger-system');
  await heir.kubectl(`delete namespace ${heir.namespace} --wait=false`);
  expect((await cli(`backup delete last --cluster ${alias}`, 'delete')).code).toBe(0);
  expect([await repository.list(`${alias}/`), await snapshotIdsOf(origin)]).toEqual([[], []]);
});

test('tar and kubectl recover a download without Outrigger', async () => {
  const place = await newPlace();
  const { namespace } = place;
  const manifest = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: LONG_NAME }, data: { mode: 'good' } };
  await place.kubectl(`create -n ${namespace} -f -`, JSON.stringify(manifest));
  await place.workload('web', { spec: { replicas: 0 } });
  await place.kubectl(
    `patch deployment web -n ${namespace} -p {"spec":{"template":{"spec":{"terminationGracePeriodSeconds":${LARGEST}}}}}`,
  );
  expect((await cli(`backup create first -n ${namespace} --timeout 1m`)).code).toBe(0);

  const folder = scratch();
  const file = join(folder, 'first.tar.gz');
  const download = (access) => cli(`backup download first -n ${namespace} --to ${file}`, access);
  expect((await download('operate')).stderr).toMatch(/download/);
  expect([existsSync(file), (await download('download')).code, statSync(file).mode & 0o777]).toEqual([false, 0, 0o600]);
  expect((await download()).stderr).toContain('exists. Give --to, or --force.');

  execFileSync('tar', ['-xzf', file, '-C', folder]);
  expect(readdirSync(join(folder, 'resources/deployments.apps'))).toEqual(['namespaces', 'v1-preferredversion']);
  await place.kubectl(`delete deployment/web configmap/${LONG_NAME} configmap/kube-root-ca.crt -n ${namespace}`);
  const files = ['deployments.apps', 'configmaps'].flatMap((resource) => {
    const path = join(folder, 'resources', resource, 'namespaces', namespace);
    return readdirSync(path).flatMap((name) => (name.startsWith('kube-root') ? [] : `-f ${join(path, name)}`));
  });
  await place.kubectl(`create ${files.join(' ')}`);
  expect((await place.get('ConfigMap', LONG_NAME)).data).toEqual({ mode: 'good' });
  expect(await place.kubectl(`get deployment web -n ${namespace} -o json`)).toContain(`: ${LARGEST}`);
});

test('a certificate comes back as it was, and is not issued again', async () => {
  const place = await newPlace();
  const { namespace } = place;
  await place.issuer('ca', { managedCA: { commonName: 'Root' } });
  await place.certificate('web', { issuerRef: { name: 'ca' } });
  await place.becomes('web');
  const { serialNumber } = checkPair(await place.secret('web-tls'));
  await cliJson(`backup create first -n ${namespace} --timeout 1m`);
  await place.kubectl(`delete ocert/web oissuer/ca secret/web-tls -n ${namespace}`);

  expect((await cliJson(`restore first -n ${namespace} --timeout 1m`)).status.counts.create).toBe(3);
  await place.becomes('web');
  await sandbox.settle();
  expect(checkPair(await place.secret('web-tls')).serialNumber).toBe(serialNumber);
});

test('the CLI fails where a backup or a restore does not wholly succeed, and saves no damaged archive', async () => {
  const place = await newPlace();
  const at = `-n ${place.namespace}`;
  await Promise.all(Array.from({ length: 110 }, (_, index) => place.create('ConfigMap', `map-${index}`)));
  expect(await cli(`backup create first ${at} --include-resources cm,secerts`)).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('The kind secerts is not in the cluster.'),
  });
  expect((await cli(`restore first ${at} --dry-run`)).stdout).not.toContain('skip configmaps');
  const preview = await cli(`restore first ${at} --dry-run --details`);
  expect(preview.stdout.match(/skip configmaps \S+map-\d+/g)).toHaveLength(110);
  expect((await cli(`restore second ${at}`)).code).toBe(2);

  const { store, archiveKey } = repository.folderOf({
    cluster: 'sandbox',
    namespace: place.namespace,
    name: 'first',
  });
  await store.put(archiveKey, (await store.get(archiveKey)).reverse());
  const folder = scratch();
  expect((await cli(`backup download first ${at} --to ${folder}/file`)).stderr).toContain('The backup is damaged');
  expect(readdirSync(folder)).toEqual([]);

  expect((await cli(`backup delete first ${at}`, 'operate')).code).not.toBe(0);
  expect((await cli(`backup delete first ${at}`)).code).toBe(0);
  await eventually(async () => expect(await place.list('Backup')).toEqual([]));
});
