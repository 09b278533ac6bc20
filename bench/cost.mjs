// What Outrigger does at rest, counted in the sandbox with the default settings, and a month's bill from those counts.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { CloudWatchClient, ListMetricsCommand } from '@aws-sdk/client-cloudwatch';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { parseSettings } from '../dist/cdk/parse-settings.js';
import { interfaceServicesOf } from '../dist/cdk/vpc-endpoints.js';
import { certificates, issuers } from '../dist/functions/certificates/definition.js';
import { managedSecrets } from '../dist/functions/secrets/definition.js';
import { clientOf } from '../dist/sandbox/client.js';
import { isProductLog, logLines, logNames } from '../dist/sandbox/logs.js';
import { kubectl } from '../dist/sandbox/run.js';
import { layoutOf } from '../dist/sandbox/state.js';
import { mapConcurrently } from '../dist/shared/collections.js';
import { KubeClient } from '../dist/shared/kube/client.js';
import { HOUR, MINUTE } from '../dist/shared/time/duration.js';
import { MINUTES_A_MONTH, PRICES } from './prices.mjs';
import { certificateNamed, connectionTo, inSandbox, judge, manifestOf } from './support.mjs';

const SWEEPS = 10;
/** Lambda keeps five long polls of 20 seconds open on each queue. */
const POLLS_A_MINUTE = 15;
/** X-Ray takes one invocation a second, and a twentieth of the rest. */
const tracesOf = (invocations) => Math.min(invocations, 60 * MINUTES_A_MONTH + invocations / 20);
const settings = parseSettings({ clusters: ['sandbox'] });

const sum = (values) => values.reduce((total, value) => total + value, 0);
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

/** Running totals of all that is paid for. */
async function meters(state) {
  const sandbox = clientOf(state);
  const [calls, sizes, functions] = await Promise.all([
    sandbox.callCounts(),
    sandbox.callSizes(),
    sandbox.functionUsage(),
  ]);
  const total = (tallies, pattern) =>
    sum(Object.entries(tallies).map(([name, value]) => (pattern.test(name) ? value : 0)));
  const used = (field) => sum(Object.values(functions).map((each) => each[field]));
  const [READS, WRITES] = [/dynamodb:(Query|GetItem|BatchGetItem)/, /dynamodb:(Put|Update|Delete)Item/];
  const kube = logLines(state.folder, 'audit-sandbox')
    .map((line) => JSON.parse(line))
    .filter(({ userAgent, verb }) => userAgent?.startsWith('outrigger') && verb !== 'watch');
  const logs = logNames(state.folder).filter(isProductLog);
  return {
    invocations: used('invocations'),
    messages: used('messages'),
    gibSeconds: used('gibSeconds'),
    awsCalls: total(calls, /./),
    // Upper bounds: every call is rounded up and taken as consistent, and items are smaller than their JSON.
    readUnits: total(calls, READS) + total(sizes, READS) / 4096,
    writeUnits: total(calls, WRITES) + total(sizes, WRITES) / 1024,
    secretsCalls: total(calls, /secretsmanager:/),
    putObjects: total(calls, /s3:Put/),
    kubeReads: kube.filter(({ verb }) => ['get', 'list'].includes(verb)).length,
    kubeWrites: kube.filter(({ verb }) => !['get', 'list'].includes(verb)).length,
    logGiB: sum(logs.map((name) => statSync(join(layoutOf(state.folder).logs, `${name}.log`)).size)) / 2 ** 30,
  };
}

/** What one sweep uses, on average, when each comes that long after the last. */
async function usageOfSweep(state, interval, sweeps) {
  const before = await meters(state);
  for (let sweep = 0; sweep < sweeps; sweep++) await clientOf(state).advance(interval);
  return mapValues(await meters(state), (value, name) => (value - before[name]) / sweeps);
}

/** Seven in ten are Certificates, and the rest ManagedSecrets. */
async function populate(state, aws, from, to) {
  const connection = connectionTo(state);
  const [kube, secretsManager] = [new KubeClient(connection), new SecretsManagerClient(aws)];
  const indexes = Array.from({ length: to - from }, (_, index) => from + index);
  await mapConcurrently(indexes, 8, async (index) => {
    const [name, secretId] = [`app-${index}`, `outrigger/sandbox/default/app-${index}`];
    if (index === 0) return kube.create(issuers, manifestOf(issuers, 'self', { spec: { selfSigned: {} } }));
    if (index % 10 < 7) return kube.create(certificates, certificateNamed(name));
    await secretsManager.send(new CreateSecretCommand({ Name: secretId, SecretString: 'value' }));
    await kube.create(
      managedSecrets,
      manifestOf(managedSecrets, name, { spec: { secretName: name, sources: [{ secretId }] } }),
    );
  });
  connection.close();
  await clientOf(state).settle();
  for (let sweep = 0; sweep < 3; sweep++) await clientOf(state).advance(5 * MINUTE);
  const states = await kubectl(state, ['get', 'outrigger', '-o', 'jsonpath={..conditions[?(@.type=="Ready")].status}']);
  if (states !== Array(to).fill('True').join(' ')) throw new Error(`Not all ${to} resources are Ready.`);
}

/** What is paid for by the month: once, and for each cluster. */
async function standing(state, aws) {
  const sandbox = clientOf(state);
  const [core, cluster] = await Promise.all(
    ['outrigger', 'outrigger-cluster-sandbox'].map((name) => sandbox.describeStack(name)),
  );
  const { Metrics } = await new CloudWatchClient(aws).send(new ListMetricsCommand({}));
  const ofCluster = Metrics.filter(({ Dimensions }) => Dimensions.some(({ Name }) => Name === 'cluster')).length;
  const countIn = ({ template }, metrics) => {
    const all = (type) => Object.values(template.Resources).filter(({ Type }) => Type === `AWS::${type}`);
    const watched = ({ Properties }) => Properties.Metrics?.filter(({ MetricStat }) => MetricStat).length ?? 1;
    return {
      metrics,
      alarmMetrics: sum(all('CloudWatch::Alarm').map(watched)),
      ...mapValues(
        {
          composites: 'CloudWatch::CompositeAlarm',
          dashboards: 'CloudWatch::Dashboard',
          queues: 'Lambda::EventSourceMapping',
          keys: 'KMS::Key',
        },
        (type) => all(type).length,
      ),
    };
  };
  return { once: countIn(core, Metrics.length - ofCluster), each: countIn(cluster, ofCluster) };
}

function billFor(clusters, { minute, day }, { once, each }) {
  const used = mapValues(minute, (value, name) => clusters * MINUTES_A_MONTH * (value + day[name] / (24 * 60)));
  const has = mapValues(once, (value, name) => value + clusters * each[name]);
  const work = {
    Lambda: used.invocations * PRICES.invocation + used.gibSeconds * PRICES.gibSecond,
    'EventBridge and Scheduler': used.messages * Math.max(PRICES.event, PRICES.schedule),
    SQS: (3 * used.messages + has.queues * POLLS_A_MINUTE * MINUTES_A_MONTH) * PRICES.queueRequest,
    DynamoDB: used.readUnits * PRICES.readUnit + used.writeUnits * PRICES.writeUnit,
    'KMS, S3 and calls to Secrets Manager':
      has.keys * PRICES.key + used.putObjects * PRICES.putObject + used.secretsCalls * PRICES.secretsCall,
  };
  const monitoring = {
    Metrics: has.metrics * PRICES.metric,
    Alarms: has.alarmMetrics * PRICES.alarmMetric + has.composites * PRICES.compositeAlarm,
    Dashboards: has.dashboards * PRICES.dashboard,
    'Logs and traces': used.logGiB * PRICES.logGiB + tracesOf(used.invocations) * PRICES.trace,
  };
  return { ...work, Work: sum(Object.values(work)), ...monitoring, Monitoring: sum(Object.values(monitoring)) };
}

async function measure(state) {
  const aws = { endpoint: state.url, region: 'us-east-1', credentials: state.administrator };
  await populate(state, aws, 0, 100);
  const minute = await usageOfSweep(state, MINUTE, SWEEPS);
  const day = await usageOfSweep(state, 30 * HOUR, 1); // every resource's daily look
  const fixed = await standing(state, aws);
  await populate(state, aws, 100, 1000);
  const larger = await usageOfSweep(state, MINUTE, SWEEPS);

  const rounded = (figures) => mapValues(figures, (value) => Number(value.toPrecision(3)));
  console.table({
    'a sweep of 100': rounded(minute),
    'a sweep of 1,000': rounded(larger),
    'the daily look at 100': rounded(day),
  });
  console.table(fixed);
  const [one, hundred] = [1, 100].map((clusters) => billFor(clusters, { minute, day }, fixed));
  console.table(
    mapValues(one, (dollars, line) => ({
      '1 cluster, $': dollars.toFixed(2),
      '100 clusters, $': hundred[line].toFixed(2),
    })),
  );
  const endpoints = interfaceServicesOf(settings).length;
  console.log(
    `In two private zones, NAT gateways are $${(2 * PRICES.natGateway).toFixed(2)},` +
      ` or ${endpoints} endpoints $${(2 * endpoints * PRICES.endpointInOneZone).toFixed(2)}.`,
  );
  judge('Writes to Kubernetes at rest', minute.kubeWrites + day.kubeWrites + larger.kubeWrites, 0);
  const callsOf = ({ awsCalls, kubeReads }) => awsCalls + kubeReads;
  judge('Further calls of a sweep, for each further 100 resources', (callsOf(larger) - callsOf(minute)) / 9, 2);
  judge('Dollars a month for one cluster, without monitoring', one.Work, 5);
}

await inSandbox(measure, { settings });
