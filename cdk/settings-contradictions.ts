import { unique } from '../shared/collections.js';
import { isObserved } from '../shared/mode.js';
import { ALIAS_PATTERN } from '../shared/names.js';
import { routesIn } from '../shared/notifications/routes.js';
import { matches } from '../shared/patterns.js';
import { hasToken } from '../shared/settings.js';
import { listed } from '../shared/words.js';
import { capabilityNamesOf, knownCapabilitiesOf } from './capabilities.js';
import { environmentName, partitionOf, primaryEnvironmentOf, remoteOf, remotesOf } from './remotes.js';
import { type ClusterSettings, fieldsAddedBy, type Settings } from './settings.js';

/** Finds conflicts between settings that are each valid alone. Each message includes the remedy. */
export const contradictionsIn = (settings: Settings): string[] => [
  ...ofNeeds(settings),
  ...ofCapabilities(settings),
  ...ofEnvironments(settings),
  ...ofModes(settings),
  ...ofArgoCd(settings),
  ...ofCredentials(settings),
];

function* ofCredentials({ notifications, clusters }: Settings): Generator<string> {
  const routes = routesIn(notifications);
  const repeated = routes.find(({ name }, index) => routes.findIndex((other) => other.name === name) !== index);
  if (repeated)
    yield `Two routes in notifications have the name "${repeated.name}". Give one of them another, as its "name".`;

  const granted = clusters.flatMap(({ alias, predecessor = alias, grants = [] }) => [
    ...[alias, predecessor].map((each) => `outrigger/${each}/*/*`),
    ...grants.flatMap(({ secrets = [] }) => secrets.map((pattern) => pattern.replaceAll('{namespace}', '*'))),
  ]);
  for (const { secretId } of routes) {
    const pattern = granted.find((each) => matches(secretId, each));
    if (pattern)
      yield `A namespace could read ${secretId}, the secret of a route in notifications, because namespaces may read ${pattern}. Give the secret a name outside that pattern.`;
  }
  for (const { name, secretId } of clusters.flatMap(({ repositories = [] }) => repositories)) {
    const pattern = granted.find((each) => matches(secretId, each));
    if (pattern)
      yield `A namespace could read ${secretId}, the secret of the repository ${name}, because namespaces may read ${pattern}. Give the secret a name outside that pattern.`;
  }
}

function* ofArgoCd({ clusters }: Settings): Generator<string> {
  for (const { alias, argoCdCluster } of clusters)
    if (argoCdCluster && !clusters.some((other) => other.alias === argoCdCluster && other.alias !== alias))
      yield `The argoCdCluster of ${alias} is ${argoCdCluster}, which is not another cluster of this deployment. Give the alias of the cluster in which Argo CD runs, or remove the setting.`;
}

function* ofModes({ clusters }: Settings): Generator<string> {
  const [observed, managed] = [clusters.find(isObserved), clusters.find((each) => !isObserved(each))];
  if (observed && managed)
    yield `The cluster ${observed.alias} is observed and ${managed.alias} is managed. A deployment's clusters share IAM roles, so IAM could not keep the observed one read-only. Give all clusters one mode, or put the observed ones in a deployment with another name.`;
}

function* ofEnvironments(settings: Settings): Generator<string> {
  const { clusters, remoteNetworks = [] } = settings;
  const primary = primaryEnvironmentOf(settings);
  for (const field of ['account', 'region'] as const) {
    const values = unique([settings[field], ...clusters.map((each) => each[field])].flatMap((value) => value ?? []));
    if (values.length > 1 && !(settings.account && settings.region))
      yield `There is more than one ${field} (${listed(values)}). Set account and region beside clusters, to say where the core stack is.`;
  }
  if (unique([primary, ...remotesOf(settings)].flatMap(({ region }) => (region ? partitionOf(region) : []))).length > 1)
    yield 'The Regions are in different partitions, between which no role can be assumed. Make one deployment for each.';
  for (const field of ['alias', 'name'] as const) {
    const keyOf = (each: ClusterSettings) =>
      JSON.stringify([each[field], field === 'name' && remoteOf(each, settings)]);
    const repeated = clusters.find(
      (each, index) => clusters.findIndex((other) => keyOf(other) === keyOf(each)) !== index,
    );
    if (repeated)
      yield `Two clusters have the ${field} "${repeated[field]}". List each once, with an alias of its own.`;
  }
  for (const environment of remoteNetworks
    .map(environmentName)
    .filter((each) => !remotesOf(settings).map(environmentName).includes(each)))
    yield `remoteNetworks has ${environment}, which is either the core stack's own account and Region or has no cluster. Correct or remove it.`;
}

/** The API function's environment names each capability's queue, and Lambda allows it 4 KB. */
const MAX_CAPABILITIES = 20;

function* ofCapabilities(settings: Settings): Generator<string> {
  const enabled = unique(capabilityNamesOf(settings)).length;
  if (enabled > MAX_CAPABILITIES)
    yield `capabilities and compatibility enable ${enabled} functions, and a deployment can have at most ${MAX_CAPABILITIES}. Put several kinds into one custom capability.`;
  const given = { ...settings, capabilities: capabilityNamesOf(settings) };
  const known = knownCapabilitiesOf(settings);
  for (const capability of known) yield* capability.checkSettings?.(given) ?? [];

  for (const [level, holders] of [
    ['settings', [settings]],
    ['clusterSettings', settings.clusters],
  ] as const) {
    const fields = fieldsAddedBy(known, level);
    for (const [name, value] of holders.flatMap((holder) => Object.entries(holder)))
      if (Object.hasOwn(fields, name) && hasToken(JSON.stringify(value ?? '')))
        yield `${name} has a CDK token. Give plain text: a capability's settings are written into its function's code at synth.`;
  }
}

function* ofNeeds({ clusters, subnetIds, securityGroupIds, vpcEndpoints }: Settings): Generator<string> {
  if (Boolean(subnetIds) !== Boolean(securityGroupIds))
    yield 'Set subnetIds and securityGroupIds together, or neither.';
  if (vpcEndpoints && !subnetIds) yield 'vpcEndpoints needs subnetIds and securityGroupIds, to put the endpoints in.';

  for (const each of clusters) {
    if (!ALIAS_PATTERN.test(each.alias))
      yield `The cluster ${each.name} needs a shorter, plainer alias, as in: prod=${each.name}`;
    if (each.predecessor === each.alias)
      yield `The cluster ${each.alias} keeps its own things; remove its predecessor.`;
    if (each.watcherIdentity === 'irsa' && !each.oidcIssuer) {
      yield `The cluster ${each.alias} uses irsa, so it needs oidcIssuer: aws eks describe-cluster --name ${each.name} --query cluster.identity.oidc.issuer`;
    }
  }
}
