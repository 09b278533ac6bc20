import type { Cluster } from '@aws-sdk/client-eks';
import type * as common from '../../shared/api/context.js';
import type { Route } from '../../shared/api/route.js';
import type { Notify } from '../../shared/aws/topic.js';
import type { Capability } from '../../shared/engine/definition.js';
import type { ClusterEntry } from '../../shared/lambda/deployment.js';
import type { CloudWatch } from '../../shared/monitoring/cloudwatch.js';
import type { Route as ChannelRoute } from '../../shared/notifications/routes.js';
import type { DeadLetters } from './dead-letters.js';
import type { COMMON_ROUTES } from './definition.js';

/** What the API's own operations use, beyond what a capability's operations get. */
export interface Backend extends common.Backend {
  deployment: string;
  region: string;
  capabilities: Capability[];
  /** The values of the settings that capabilities declare. */
  settings: Record<string, unknown>;
  describeCluster: (cluster: ClusterEntry) => Promise<Cluster>;
  deadLetters: DeadLetters;
  /** The routes to chat and paging. */
  routes: ChannelRoute[];
  notify: Notify;
  /** Counts a topic's confirmed subscriptions, besides the notifier's. */
  countSubscribers: (topic: 'pages' | 'notices') => Promise<number>;
  /** The account's concurrency that no function has reserved. */
  lambdaQuota: () => Promise<number>;
  cloudWatch: CloudWatch;
}

export type Call = Backend & Pick<common.Call, 'caller' | 'correlationId'>;

export type Operation<Name extends keyof typeof COMMON_ROUTES> = common.Operation<(typeof COMMON_ROUTES)[Name], Call>;

/** A route with the code behind it. */
export interface Endpoint extends Route {
  name: string;
  operation: common.Operation<Route, Call>;
}

/** Pairs routes with their operations. The compiler checks that each route has an operation of the right type. */
export const mount = <Routes extends Record<string, Route>>(
  routes: Routes,
  operations: common.Operations<Routes, Call>,
): Endpoint[] =>
  Object.entries(routes).map(([name, route]) => ({
    ...route,
    name,
    operation: operations[name] as Endpoint['operation'],
  }));
