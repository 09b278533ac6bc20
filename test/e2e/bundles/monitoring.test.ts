import { readFileSync } from 'node:fs';
import { CloudWatchClient, ListMetricsCommand } from '@aws-sdk/client-cloudwatch';
import { parse } from 'yaml';
import { HOUR, MINUTE } from '../../../shared/time/duration.js';
import { Place } from '../../support/cluster.js';
import { eventually } from '../../support/eventually.js';
import { guardedWorkload } from '../../support/incident.js';
import { awsConfig, cli, jsonLines, newPlace, sandbox } from '../../support/shared-sandbox.js';
import { configMap } from './config-map.js';
import { dependsOnTour } from './tours.js';

/** From AWS's documentation: the metrics that are used, the one dimension, and the type that its value must name. */
const OF_AWS = {
  'AWS/Lambda': [['Invocations', 'Errors', 'Throttles', 'Duration'], 'FunctionName', 'AWS::Lambda::Function'],
  'AWS/SQS': [['ApproximateNumberOfMessagesVisible', 'ApproximateAgeOfOldestMessage'], 'QueueName', 'AWS::SQS::Queue'],
  'AWS/ApiGateway': [['Count', '4xx', '5xx'], 'ApiId', 'AWS::ApiGatewayV2::Api'],
};

const propertiesOf = async (type) =>
  (await sandbox.resources(`AWS::CloudWatch::${type}`)).map((each) => each.properties);
const spelled = ({ Namespace, MetricName, Dimensions = [] }) =>
  [Namespace, MetricName, ...Dimensions.map(({ Name, Value }) => `${Name}=${Value}`).sort()].join(' ');
const slo = async () => JSON.parse((await cli('slo --window 2h -o json', 'read')).stdout);

async function metricsInUse() {
  const ofAlarms = (await propertiesOf('Alarm')).flatMap((alarm) =>
    alarm.Metrics ? alarm.Metrics.flatMap(({ MetricStat }) => MetricStat?.Metric ?? []) : alarm,
  );
  const ofDashboards = (await propertiesOf('Dashboard'))
    .flatMap(({ DashboardBody }) => JSON.parse(DashboardBody).widgets)
    .flatMap(({ properties }) => properties.metrics ?? [])
    .filter(([first]) => typeof first === 'string')
    .map(([Namespace, MetricName, ...rest]) => {
      const words = rest.filter((each) => typeof each === 'string');
      const Dimensions = words.flatMap((Name, index) => (index % 2 ? [] : { Name, Value: words[index + 1] }));
      return { Namespace, MetricName, Dimensions };
    });
  const ofExporter = parse(readFileSync('examples/monitoring/cloudwatch-exporter.yaml', 'utf8'), {
    merge: true,
  }).metrics.map(({ aws_namespace: Namespace, aws_metric_name: MetricName, aws_dimensions: names }) => ({
    Namespace,
    MetricName,
    Dimensions: names.map((Name) => ({ Name, Value: 'outrigger' })),
  }));
  expect([ofAlarms, ofDashboards, ofExporter].filter(({ length }) => length < 10)).toEqual([]);
  return [...ofAlarms, ...ofDashboards, ...ofExporter];
}

async function repairDrift(place) {
  const [system, name] = [new Place(place.state, place.alias, 'outrigger-system'), place.namespace];
  const waves = [{ clusters: { matchLabels: { 'outrigger.dev/cluster': 'sandbox' } } }];
  await system.create('FleetRollout', name, {
    spec: { source: { manifests: [configMap('file')] }, waves, namespace: name },
  });
  const until = (check) => eventually(() => sandbox.advance(MINUTE).then(check));
  await until(async () => expect(await system.ready(name, 'FleetRollout')).toMatchObject({ reason: 'Complete' }));
  await place.delete('ConfigMap', 'file');
  await until(async () => expect(await place.get('ConfigMap', 'file')).toBeDefined());
  await system.kubectl(`delete ofleet ${name} -n outrigger-system`);
  await until(async () => expect(await system.get('FleetDelivery', name)).toBeUndefined());
  system.connection.close();
}

test('every metric of an alarm or a dashboard is emitted with its dimensions, and "slo" adds them up', async () => {
  await dependsOnTour(await newPlace()); // so that each function has reconciled something
  await sandbox.advance(3 * HOUR); // past all that went before
  const place = await newPlace();
  await place.issuer();
  await place.certificate('web');
  await place.becomes('web');
  const incident = await guardedWorkload(place, sandbox, 'web', { labels: { owner: 'payments' } });
  await incident.breakIt();
  await incident.recover();
  await repairDrift(place);

  const report = await slo();
  expect(report).toMatchObject({ rollbacks: 1, rotations: 1, rotationFailures: 0, driftRepairs: 1, containments: 1 });
  expect(report.objectives.filter(({ name }) => /Reconcile|Converge|Action/.test(name))).toMatchObject([
    { faults: 0, achieved: 1, budgetLeft: 1 },
    { p95: expect.any(Number), limit: 30_000 },
    { p95: expect.any(Number), limit: 120_000 },
  ]);
  // The sweeps of the hours that were skipped are missed ones.
  expect(await cli('slo --window 2h')).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/Sweep availability.*overspent/),
  });
  expect((await cli('slo --window 5m')).stderr).toContain('Give one from 1h to 60d');

  expect(jsonLines('notices').find(({ attributes }) => attributes.namespace === place.namespace)).toMatchObject({
    text: expect.stringMatching(/\n\nOwner: payments\nWhat to do: .*outrigger.*$/),
    attributes: { owner: 'payments', id: expect.stringMatching(/^\w{16}$/) },
  });

  const { Metrics } = await new CloudWatchClient(awsConfig()).send(new ListMetricsCommand({}));
  const emitted = new Set(Metrics.map(spelled));
  for (const [Namespace, [names, Name, type]] of Object.entries(OF_AWS))
    for (const { name, attributes } of await sandbox.resources(type))
      for (const MetricName of names)
        emitted.add(
          spelled({ Namespace, MetricName, Dimensions: [{ Name, Value: Name === 'ApiId' ? attributes.Ref : name }] }),
        );
  expect((await metricsInUse()).map(spelled).filter((metric) => !emitted.has(metric))).toEqual([]);
}, 400_000);
