import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { banners, bannersCapability } from '../../examples/banners/definition.js';
import { bannerReconciler } from '../../examples/banners/reconciler.js';
import { variablesFor } from '../../sandbox/environment.js';
import { crdOf } from '../../shared/engine/crd.js';
import { crds } from '../../shared/kube/builtins.js';
import { DEPLOYMENT_FILE } from '../../shared/lambda/deployment.js';
import { VARIABLES } from '../../shared/lambda/variables.js';
import { eventually } from '../support/eventually.js';
import { checkStatus, conditionOf } from '../support/invariants.js';
import { Rig, table } from '../support/rig.js';
import { sandbox, state } from '../support/shared-sandbox.js';

// The example of docs/adding-a-kind.md.

class BannerRig extends Rig {
  equip() {
    return { capability: bannersCapability, reconcilers: [bannerReconciler] };
  }
}

let rig, place;
beforeEach(async () => ({ place } = rig = await BannerRig.create()));
afterEach(() => place.kubectl('delete crd banners.outrigger.dev'));

async function applyBanner(spec, crd = crdOf(banners)) {
  await place.kube.apply(crds, crd);
  const metadata = { namespace: place.namespace, name: 'notice' };
  await eventually(() =>
    place.kube.create(banners, { apiVersion: banners.apiVersion, kind: 'Banner', metadata, spec }),
  );
}
const createBanner = (spec, crd) => applyBanner(spec, crd).then(() => rig.reconcile('notice'));

async function banner() {
  const found = await place.kube.get(banners, { namespace: place.namespace, name: 'notice' });
  checkStatus(found);
  return { ...found.status, ...conditionOf(found, 'Ready'), text: (await place.get('ConfigMap', 'notice')).data.text };
}

const spec = { text: 'Closed on Sunday', until: '2030-01-02T00:00:00Z' };

test('a Banner goes up, is repaired, and comes down in time, and each change is audited', async () => {
  await createBanner(spec);
  expect(await banner()).toMatchObject({ status: 'True', isShown: true, text: spec.text });

  await place.patch('ConfigMap', 'notice', { data: { text: 'Open' } });
  await rig.sweep('1m');
  expect(await banner()).toMatchObject({ text: spec.text });

  await rig.sweep('1d');
  expect(await banner()).toMatchObject({ reason: 'TakenDown', isShown: false, text: '' });
  expect((await rig.audit()).map(({ after }) => after)).toEqual([spec.text, spec.text, '']);
});

/** Bundles the handler, and calls it once in the sandbox's stand-in for Lambda's runtime, as the administrator. */
async function invokeHandler(deployment, event) {
  const folder = mkdtempSync(join(tmpdir(), 'outrigger-banners-'));
  const env = {
    ...variablesFor(state),
    ...{ _HANDLER: 'banners.handler', LAMBDA_TASK_ROOT: folder, [VARIABLES.table]: table.name },
    ...{ [VARIABLES.key]: 'unused', [VARIABLES.queueUrl]: 'unused', [VARIABLES.topic]: 'unused' },
  };
  const runtime = fork('dist/sandbox/aws/lambda-runtime.js', {
    env,
    execArgv: ['--no-warnings'],
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  try {
    writeFileSync(join(folder, DEPLOYMENT_FILE), JSON.stringify(deployment));
    const outfile = join(folder, 'banners.cjs');
    await build({ entryPoints: ['examples/banners/handler.ts'], outfile, bundle: true, platform: 'node' });
    const clockOffset = Date.parse(await sandbox.now()) - Date.now();
    runtime.send({ event, context: {}, traceHeader: '', timeout: 60_000, clockOffset });
    return (await once(runtime, 'message'))[0];
  } finally {
    runtime.kill();
    rmSync(folder, { recursive: true });
  }
}

test('its handler, bundled, puts a Banner up on a message from its queue', async () => {
  await applyBanner({ text: spec.text });
  const cluster = { alias: rig.cluster.alias, name: place.alias };
  const body = JSON.stringify({
    ...{ source: `outrigger.cluster.${cluster.alias}`, 'detail-type': 'Object Changed', time: await sandbox.now() },
    detail: { kind: 'Banner', namespace: place.namespace, name: 'notice', correlationId: 'by-hand' },
  });
  const deployment = { name: 'banners', kinds: [], clusters: [cluster] };
  const answer = await invokeHandler(deployment, { Records: [{ messageId: '1', body }] });
  expect(answer).toMatchObject({ result: { batchItemFailures: [] } });
  expect(await banner()).toMatchObject({ status: 'True', isShown: true, text: spec.text });
});

test("it leaves someone else's ConfigMap alone", async () => {
  await place.create('ConfigMap', 'notice', { data: { text: 'Theirs' } });
  await createBanner(spec);
  expect(await banner()).toMatchObject({ status: 'False', reason: 'NameTaken', text: 'Theirs' });
});

test("under an earlier release's CRD, which drops the newer fields, the engine converges and comes to rest", async () => {
  const earlier = crdOf(banners);
  const { properties } = earlier.spec.versions[0].schema.openAPIV3Schema;
  delete properties.spec.properties.until;
  delete properties.status.properties.isShown;
  await createBanner(spec, earlier);

  const found = await banner();
  expect([found.status, found.text, found.isShown]).toEqual(['True', spec.text, undefined]);
  rig.writes = [];
  await rig.sweep('1m');
  expect(rig.writes).toEqual([]);
});
