import { createHash } from 'node:crypto';
import { CfnOutput, CustomResource, Duration, Stack, type StackProps, Tags } from 'aws-cdk-lib';
import { CfnAlarm } from 'aws-cdk-lib/aws-cloudwatch';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import { CfnSchedule } from 'aws-cdk-lib/aws-scheduler';
import type { Construct } from 'constructs';
import type { EventOf } from '../events/schemas.js';
import { sourceOf } from '../events/source.js';
import { capabilitiesNamed } from '../functions/catalog.js';
import { INSTALLATION, installerDefinition, PREFLIGHT, WATCHER_FILE } from '../functions/installer/definition.js';
import { manifestsFor } from '../functions/installer/manifests/index.js';
import { SWEEP } from '../functions/sweep/definition.js';
import { groupOf, METRIC_NAMESPACE } from '../shared/names.js';
import { AlertTopic } from './alert-topic.js';
import type { BundledFunction } from './bundled-function.js';
import { readBundle } from './bundles.js';
import type { CoreStack } from './core-stack.js';
import { idOf } from './ids.js';
import { installationOf } from './installation.js';
import type { ClusterSettings } from './settings.js';
import { WatcherIdentity } from './watcher-identity.js';

/** One cluster's access entries, watcher identity, sweep schedule, alarms and installation. */
export class ClusterStack extends Stack {
  readonly watcher: WatcherIdentity;

  constructor(
    scope: Construct,
    id: string,
    private readonly core: CoreStack,
    readonly cluster: ClusterSettings,
    props?: StackProps,
  ) {
    super(scope, id, { description: `Outrigger in the EKS cluster ${cluster.name}`, ...props });
    for (const [key, value] of Object.entries(cluster.labels)) Tags.of(this).add(key, value);

    const installer = cluster.install === 'installer' ? core.installer : undefined;
    const entries = cluster.accessEntries === 'managed' ? this.addAccessEntries(installer) : [];
    this.watcher = new WatcherIdentity(this, 'Watcher', cluster, core.backbone.bus.eventBusArn);
    const listeners = new Map([...core.functions].filter(([, { definition }]) => definition.hears?.includes('alerts')));
    if (cluster.alertmanager && listeners.size > 0)
      new AlertTopic(this, 'Alerts', cluster.alias, core.backbone, listeners);
    this.addAlarms();
    const schedule = this.addSchedule();
    if (installer) schedule.node.addDependency(this.addInstallation(installer, [...entries, this.watcher]));
    new CfnOutput(this, 'WatcherRoleArn', { value: this.watcher.role.roleArn });
  }

  private addAccessEntries(installer: BundledFunction | undefined): CfnAccessEntry[] {
    const clusterName = this.cluster.name;
    const entries = [...this.core.functions].map(
      ([name, { role }]) =>
        new CfnAccessEntry(this, `${idOf(name)}Access`, {
          clusterName,
          principalArn: role.roleArn,
          kubernetesGroups: [groupOf(name)],
        }),
    );
    if (!installer) return entries;
    const policyArn = `arn:${this.partition}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy`;
    const accessPolicies = [{ policyArn, accessScope: { type: 'cluster' } }];
    return [
      ...entries,
      new CfnAccessEntry(this, 'InstallerAccess', {
        clusterName,
        principalArn: installer.role.roleArn,
        accessPolicies,
      }),
    ];
  }

  /** The sweep counts from the table, so these ring when the cluster is gone too. */
  private addAlarms(): void {
    const { settings, backbone } = this.core;
    const dimensions = Object.entries({ service: SWEEP, deployment: settings.name, cluster: this.cluster.alias });
    for (const { metric, description } of capabilitiesNamed(settings.capabilities).flatMap(
      ({ alarm }) => alarm ?? [],
    )) {
      new CfnAlarm(this, metric, {
        alarmName: `${settings.name}-${this.cluster.alias}-${metric}`,
        alarmDescription: `${description}. "outrigger status" names it.`,
        namespace: METRIC_NAMESPACE,
        metricName: metric,
        dimensions: dimensions.map(([name, value]) => ({ name, value })),
        statistic: 'Maximum',
        period: 300,
        evaluationPeriods: 1,
        comparisonOperator: 'GreaterThanThreshold',
        threshold: 0,
        treatMissingData: 'ignore',
        alarmActions: [backbone.topic.topicArn],
      });
    }
  }

  private addSchedule(): CfnSchedule {
    const { sweep, schedulerRole } = this.core;
    const message: EventOf<'Sweep Due'> = {
      source: sourceOf(this.cluster.alias),
      'detail-type': 'Sweep Due',
      time: '<aws.scheduler.scheduled-time>',
      detail: {},
    };
    return new CfnSchedule(this, 'Sweep', {
      description: `Outrigger's sweep of the cluster ${this.cluster.name}`,
      scheduleExpression: 'rate(1 minute)',
      flexibleTimeWindow: { mode: 'OFF' },
      target: {
        arn: sweep.queue.queueArn,
        roleArn: schedulerRole.roleArn,
        input: JSON.stringify(message),
        retryPolicy: { maximumEventAgeInSeconds: 60, maximumRetryAttempts: 2 }, // the next sweep is the retry
        deadLetterConfig: { arn: sweep.deadLetters.queueArn },
      },
    });
  }

  private addInstallation(installer: BundledFunction, access: Construct[]): CustomResource {
    const { settings } = this.core;
    const service = {
      serviceToken: installer.function.functionArn,
      // CloudFormation would wait an hour for a function that has no route to answer by.
      serviceTimeout: Duration.seconds(installerDefinition.timeoutSeconds + 60),
    };
    const properties = installationOf(settings, this.cluster, { region: this.region });
    const preflight = new CustomResource(this, 'Preflight', { ...service, resourceType: PREFLIGHT, properties });

    // It changes with the release, which is what makes CloudFormation call the installer on an upgrade.
    const manifests = manifestsFor({ ...properties, region: '', watcherImage: '' }, readBundle(WATCHER_FILE));
    const revision = createHash('sha256').update(JSON.stringify(manifests)).digest('hex');
    const installation = new CustomResource(this, 'Installation', {
      ...service,
      resourceType: INSTALLATION,
      properties: { ...properties, watcherRoleArn: this.watcher.role.roleArn, revision },
    });
    for (const construct of access) construct.node.addDependency(preflight);
    installation.node.addDependency(...access);
    return installation;
  }
}
