import { eventually } from '../../support/eventually.js';
import { cli, cliJson, newPlace, sandbox } from '../../support/shared-sandbox.js';
import { endpointsOf } from '../system/dns.js';

const createService = (place, name) =>
  place.create('Service', name, { spec: { selector: { app: name }, ports: [{ port: 443 }] } });

const readyAddresses = async ({ kube, namespace }, service) =>
  (await endpointsOf(kube, namespace, service)).flatMap(({ addresses }) => addresses).sort();

test('a Service gets an endpoint with its own address for each ready pod', async () => {
  const place = await newPlace();
  await place.workload('web', { spec: { replicas: 3 } });
  await place.workload('broken', { image: 'app:crash' });
  for (const name of ['web', 'broken']) await createService(place, name);
  await place.rolledOut(['broken']);

  const pods = (await place.list('Pod')).filter(({ metadata }) => metadata.labels.app === 'web');
  const addresses = pods.map(({ status }) => status.podIP).sort();
  expect(new Set(addresses).size).toBe(3);
  await eventually(async () => expect(await readyAddresses(place, 'web')).toEqual(addresses));
  expect(await readyAddresses(place, 'broken')).toEqual([]);

  await place.patch('Deployment', 'web', { spec: { replicas: 1 } });
  await eventually(async () => expect(await readyAddresses(place, 'web')).toHaveLength(1));
});

test('a webhook whose Service has ready pods is restored, and not held back', async () => {
  const place = await newPlace();
  const { namespace } = place;
  const [webhooks, selector] = ['validatingwebhookconfigurations', `of=${namespace}`];
  const metadata = { labels: { of: namespace } };
  await place.workload('guard');
  await createService(place, 'guard');
  for (const kind of ['Deployment', 'Service']) await place.patch(kind, 'guard', { metadata });
  const webhook = {
    name: 'guard.example.com',
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
    failurePolicy: 'Fail',
    clientConfig: { service: { namespace, name: 'guard' } },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    rules: [{ apiGroups: ['batch'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['jobs'] }],
  };
  const type = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
  const configuration = { ...type, metadata: { name: namespace, ...metadata }, webhooks: [webhook] };
  await place.kubectl('create -f -', JSON.stringify(configuration));
  const webhooksInCluster = async () =>
    JSON.parse(await place.kubectl(`get ${webhooks} ${namespace} -o json`)).webhooks;
  const before = await webhooksInCluster();

  try {
    const system = `${namespace} -n outrigger-system`;
    await cliJson(
      `backup create ${system} --include-resources deployments,services,${webhooks} --selector ${selector} --timeout 1m`,
    );
    await place.kubectl(`delete ${webhooks},deployments,services -l ${selector} -n ${namespace} --cascade=foreground`);
    await eventually(async () => expect(await readyAddresses(place, 'guard')).toEqual([]));

    const restore = { spec: { backupName: namespace }, metadata: { namespace: 'outrigger-system' } };
    await place.create('Restore', namespace, restore);
    await eventually(async () => {
      await sandbox.advance(2000);
      expect(JSON.parse(await place.kubectl(`get orestore ${system} -o json`)).status.phase).toBe('Completed');
    });
    expect(await webhooksInCluster()).toEqual(before);
    expect(await readyAddresses(place, 'guard')).toHaveLength(1);
  } finally {
    await place.kubectl(`delete --ignore-not-found ${webhooks} ${namespace}`);
    await place.kubectl(`delete --ignore-not-found orestore ${namespace} -n outrigger-system`);
    await cli(`backup delete ${namespace} -n outrigger-system`);
  }
});
