import fc from 'fast-check';
import { secretText } from '../../../shared/kube/builtins.js';
import { pathOf } from '../../../shared/kube/objects.js';
import { query } from '../../support/psql.js';

// Applications of every shape, each with one text as its data, and the ways to read, spoil and lose that.

const GROUP = 'example.com';
const builtIn = (apiVersion, kind) => ({ apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced: true });
const custom = (kind) => builtIn(`${GROUP}/v1`, kind);
const selecting = (template) => ({ selector: { matchLabels: template.metadata.labels }, template });
const job = (template) => ({
  suspend: true,
  template: { ...template, spec: { ...template.spec, restartPolicy: 'Never' } },
});

/** Each kind's spec around a pod template. An Operator has none: it owns a pod, by way of a PodSet. */
const MAKERS = {
  Pod: [builtIn('v1', 'Pod'), ({ spec }) => spec],
  Deployment: [builtIn('apps/v1', 'Deployment'), selecting],
  StatefulSet: [builtIn('apps/v1', 'StatefulSet'), selecting],
  DaemonSet: [builtIn('apps/v1', 'DaemonSet'), selecting],
  ReplicaSet: [builtIn('apps/v1', 'ReplicaSet'), selecting],
  Job: [builtIn('batch/v1', 'Job'), job],
  CronJob: [
    builtIn('batch/v1', 'CronJob'),
    (template) => ({ schedule: '0 0 * * *', jobTemplate: { spec: job(template) } }),
  ],
  Rollout: [custom('Rollout'), (template) => ({ template })],
  Operator: [custom('Operator'), () => ({ size: 1 })],
};
const OTHERS = {
  PostgresDatabase: builtIn('outrigger.dev/v1', 'PostgresDatabase'),
  Secret: builtIn('v1', 'Secret'),
  /** It has no status subresource, and keeps its data in `status`. */
  PayRun: custom('PayRun'),
};

export const RESOURCES = [...Object.keys(MAKERS), ...Object.keys(OTHERS)].map((kind) => `${kind.toLowerCase()}s`);
export const typeOf = ({ kind }) => OTHERS[kind] ?? MAKERS[kind][0];

const label = fc.constantFrom('a', 'b');
export const application = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.record({
      kind: fc.constantFrom(...Object.keys(MAKERS), 'StatefulSet'),
      volume: fc.constantFrom(
        'ebs',
        'ebs',
        'ebs',
        'ebs',
        'ebs',
        'retained share',
        'deleted share',
        'hostPath',
        'nfs',
        'emptyDir',
      ),
      isWaived: fc.constantFrom(false, false, false, false, true),
      label,
    }),
  },
  { weight: 2, arbitrary: fc.record({ kind: fc.constantFrom('PostgresDatabase', ...Object.keys(OTHERS)), label }) },
);

const isOnClaim = ({ volume }) => volume === 'ebs' || /share/.test(volume);
const isInline = ({ volume }) => volume === 'hostPath' || volume === 'nfs';
const claimOf = ({ kind, name }) => (kind === 'StatefulSet' ? `data-${name}-0` : name);

/** Whether it has data that its owner has not given up. A DaemonSet's hostPath is its node's. */
export const hasData = (app) =>
  !app.isWaived && app.volume !== 'emptyDir' && !(app.kind === 'DaemonSet' && app.volume === 'hostPath');
export const cannotBeSaved = (app) => hasData(app) && app.volume !== undefined && app.volume !== 'ebs';
export const isOnVolume = (app) => hasData(app) && isOnClaim(app);

export async function defineKinds(rig) {
  for (const kind of ['Rollout', 'Operator', 'PodSet']) await rig.defineKind(kind, GROUP);
  await rig.defineKind('PayRun', GROUP, { hasStatus: false });
}

const create = (place, type, name, { metadata, ...fields }) =>
  place.kube.create(type, {
    apiVersion: type.apiVersion,
    kind: type.kind,
    metadata: { namespace: place.namespace, name, ...metadata },
    ...fields,
  });

const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
});

/** Only the object at the top has the label, so that a selector has to find the rest. */
export async function deploy(rig, place, app, text) {
  const { kind, name, volume, isWaived } = app;
  const annotations = isWaived ? { 'outrigger.dev/snapshot': 'false' } : undefined;
  const metadata = { labels: { team: app.label }, annotations };
  if (kind === 'PostgresDatabase') return rig.database(place, name, text, { metadata });
  if (kind === 'Secret') return place.create(kind, name, { metadata, stringData: { text } });
  if (kind === 'PayRun') return create(place, typeOf(app), name, { metadata, spec: { batch: 1 }, status: { text } });

  if (volume === 'ebs')
    await place.claim(claimOf(app), {}, { annotations }).then(() => rig.write(place, claimOf(app), text));
  else if (isOnClaim(app))
    await rig.share(place, claimOf(app), text, {
      policy: volume === 'retained share' ? 'Retain' : 'Delete',
      metadata: { annotations },
    });
  const isTemplated = kind === 'StatefulSet' && isOnClaim(app);
  const source = {
    hostPath: { hostPath: { path: '/data' } },
    nfs: { nfs: { server: 'nas', path: '/' } },
    emptyDir: { emptyDir: {} },
  }[volume];
  const pod = {
    containers: [{ name: 'app', image: 'app:1', volumeMounts: [{ name: 'data', mountPath: '/data' }] }],
    volumes: isTemplated
      ? undefined
      : [{ name: 'data', ...(source ?? { persistentVolumeClaim: { claimName: name } }) }],
  };
  const claimSpec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '4Gi' } } };
  const spec = {
    ...MAKERS[kind][1]({ metadata: { labels: { app: name } }, spec: pod }),
    ...(isTemplated && { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec }] }),
  };
  const made = await create(place, typeOf(app), name, { metadata, spec });
  if (kind !== 'Operator') return made;
  const set = await create(place, custom('PodSet'), name, { metadata: ownedBy(made), spec: {} });
  return create(place, MAKERS.Pod[0], `${name}-0`, { metadata: { ...ownedBy(set), annotations }, spec: pod });
}

export const objectOf = (place, app) => place.kube.get(typeOf(app), { namespace: place.namespace, name: app.name });

/** What the application would read. No backup has an inline volume's data, so nothing of it is ever read. */
export async function dataOf(rig, place, app) {
  const object = await objectOf(place, app);
  if (!object || isInline(app)) return undefined;
  if (app.kind === 'PostgresDatabase') return rig.rowIn(place, app.name);
  if (app.kind === 'Secret') return secretText(object, 'text');
  return app.kind === 'PayRun' ? (object.status?.text ?? '') : rig.contentOf(place, claimOf(app));
}

const MERGE = { 'content-type': 'application/merge-patch+json' };

export async function overwrite(rig, place, app, text) {
  const { kind, name } = app;
  const path = pathOf(typeOf(app), { namespace: place.namespace, name });
  if (kind === 'PostgresDatabase') await query(await place.secret(name), `INSERT INTO orders VALUES ('${text}')`);
  if (kind === 'Secret') await place.patch(kind, name, { data: { text: btoa(text) } });
  if (kind === 'PayRun')
    await place.kube.request({ method: 'PATCH', path, headers: MERGE, body: { status: { text } } });
  if (isOnClaim(app)) await rig.write(place, claimOf(app), text);
}

/** As an uninstall does. `isThorough` takes the Aurora cluster too, which is otherwise retained. */
export async function uninstall(rig, place, app, isThorough) {
  const { kind, name } = app;
  await place.kube.request({ method: 'DELETE', path: pathOf(typeOf(app), { namespace: place.namespace, name }) });
  if (isOnClaim(app)) await place.delete('PersistentVolumeClaim', claimOf(app));
  if (kind === 'PostgresDatabase') {
    const { identifier } = (await place.get('PostgresCluster', name)).status;
    await place.delete('PostgresCluster', name);
    for (const secret of [name, `${name}-admin`]) await place.delete('Secret', secret);
    if (isThorough) await rig.loseAurora(({ id }) => id === identifier);
  }
  await rig.world.controllers.settle();
}
