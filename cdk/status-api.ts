import { CfnDeletionPolicy, CfnOutput, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { HttpApi, HttpMethod, HttpStage, LogGroupLogDestination } from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpIamAuthorizer } from 'aws-cdk-lib/aws-apigatewayv2-authorizers';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import { AccessLogFormat } from 'aws-cdk-lib/aws-apigateway';
import type { Metric } from 'aws-cdk-lib/aws-cloudwatch';
import { ManagedPolicy, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { type CfnLogGroup, LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { ROUTES } from '../functions/api-routes.js';
import { apiDefinition } from '../functions/api/definition.js';
import { type Access, ACCESS_LEVELS, pathOfRoute } from '../shared/api/route.js';
import { VARIABLES } from '../shared/lambda/variables.js';
import { type Backbone, variablesOf } from './backbone.js';
import { BundledFunction } from './bundled-function.js';
import { inModeOf, knownCapabilitiesOf } from './capabilities.js';
import { idOf } from './ids.js';
import type { QueueFunction } from './queue-function.js';
import { acknowledgeWildcard, grantPermissions } from './permissions.js';

const STAGE = '$default';
const LOGGED = [
  'requestId',
  'requestTime',
  'identity.userArn',
  'identity.sourceIp',
  'routeKey',
  'status',
  'error.message',
];

/** The HTTP API, its function, and a managed policy for each level of access. */
export class StatusApi extends Construct {
  readonly url: string;
  readonly policies: Record<Access, ManagedPolicy>;
  readonly handler: BundledFunction;
  private readonly api: HttpApi;

  constructor(scope: Construct, id: string, backbone: Backbone, functions: Map<string, QueueFunction>) {
    super(scope, id);
    const all = [...functions.values()];
    // The queues' full URLs would not fit in Lambda's 4 KB of environment, so their common prefix is passed once.
    const names = [...functions].map(([name, { queue }]) => [name, queue.queueName]);
    // The routes of a capability that is not enabled still answer: its backups can be listed and downloaded, for example.
    const definition = apiDefinition(
      inModeOf(backbone.settings, knownCapabilitiesOf(backbone.settings)),
      !!backbone.settings.notifications,
    );
    const handler = new BundledFunction(this, 'Handler', {
      definition,
      // The API needs no cluster access. In a VPC it would be deactivated when idle, and the first "outrigger pause"
      // would fail.
      settings: { ...backbone.settings, subnetIds: undefined },
      environment: {
        ...variablesOf(backbone),
        [VARIABLES.pagesTopic]: backbone.alarmTopics.page.topicArn,
        [VARIABLES.queues]: Stack.of(this).toJsonString(Object.fromEntries(names)),
        [VARIABLES.queueUrl]: all[0]?.queue.queueUrl ?? '',
      },
    });
    this.handler = handler;
    grantPermissions(handler.role, definition, backbone, {
      all: all.map(({ queue }) => queue),
      'dead letters': all.map(({ deadLetters }) => deadLetters),
    });

    const apiName = backbone.settings.name;
    this.api = new HttpApi(this, 'Http', {
      apiName,
      createDefaultStage: false,
      defaultAuthorizer: new HttpIamAuthorizer(),
    });
    const integration = new HttpLambdaIntegration('Handler', handler.function, { scopePermissionToRoute: false });
    for (const [name, { method }] of Object.entries(ROUTES))
      this.api.addRoutes({ path: pathOfRoute(name), methods: [HttpMethod[method]], integration });
    this.addStage(apiName);

    this.url = this.api.apiEndpoint;
    this.policies = Object.fromEntries(ACCESS_LEVELS.map((access) => [access, this.newPolicy(access)])) as Record<
      Access,
      ManagedPolicy
    >;
    new CfnOutput(Stack.of(this), 'ApiUrl', { value: this.url, description: 'For OUTRIGGER_URL' });
  }

  /** API Gateway's metrics also count the requests that never reach the function, or that time out. */
  gatewayMetrics(): Metric[] {
    return [this.api.metricCount({ statistic: 'Sum' }), this.api.metricClientError(), this.api.metricServerError()];
  }

  /** The access log is the only record of calls that IAM refused, because those never reach the function. */
  private addStage(deployment: string): void {
    const logs = new LogGroup(this, 'AccessLogs', {
      // A log group outside this prefix is added to one account-wide resource policy, and the stage fails when that is
      // full.
      logGroupName: `/aws/vendedlogs/outrigger/${deployment}/api`,
      retention: RetentionDays.THREE_MONTHS,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    (logs.node.defaultChild as CfnLogGroup).cfnOptions.updateReplacePolicy = CfnDeletionPolicy.RETAIN;
    const format = AccessLogFormat.custom(
      JSON.stringify(Object.fromEntries(LOGGED.map((field) => [field, `$context.${field}`]))),
    );
    new HttpStage(this, 'Stage', {
      httpApi: this.api,
      stageName: STAGE,
      autoDeploy: true,
      throttle: { rateLimit: 50, burstLimit: 100 },
      accessLogSettings: { destination: new LogGroupLogDestination(logs), format },
    });
  }

  private newPolicy(level: Access): ManagedPolicy {
    const stack = Stack.of(this);
    const writes = Object.entries(ROUTES)
      .filter(([, { method, access }]) => method === 'POST' && access === level)
      .map(([name]) => `POST${pathOfRoute(name)}`);
    const arnOf = (route: string) =>
      stack.formatArn({ service: 'execute-api', resource: this.api.apiId, resourceName: `${STAGE}/${route}` });
    // A managed policy holds only 6,144 characters, so one pattern stands for the routes that every level may call.
    const reads = arnOf(`GET${pathOfRoute('*')}`);
    const resources = [reads, ...writes.map(arnOf)];
    const purpose = level === 'evidence' ? 'read the evidence of runs' : level;
    const policy = new ManagedPolicy(this, `${idOf(level)}Policy`, {
      description: `To ${purpose}, through Outrigger's API`,
      statements: [new PolicyStatement({ actions: ['execute-api:Invoke'], resources })],
    });
    acknowledgeWildcard(policy, reads, 'The GET routes are exactly those of the level read.');
    new CfnOutput(stack, `${idOf(level)}PolicyArn`, {
      value: policy.managedPolicyArn,
      description: `Attach it to those who may ${purpose}`,
    });
    return policy;
  }
}
