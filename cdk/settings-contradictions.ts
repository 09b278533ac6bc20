import { RESTORED_TABLE } from '../functions/backups/definition.js';
import { accountIn } from '../shared/aws/arns.js';
import { unique } from '../shared/collections.js';
import { ALIAS_PATTERN } from '../shared/names.js';
import { listed } from '../shared/words.js';
import { environmentName, partitionOf, primaryEnvironmentOf, remoteOf, remotesOf } from './remotes.js';
import type { ClusterSettings, Settings } from './settings.js';

/** What is wrong between settings that are each valid alone, with the remedy. */
export const contradictionsIn = (settings: Settings): string[] => [...ofNeeds(settings), ...ofEnvironments(settings)];

function* ofEnvironments(settings: Settings): Generator<string> {
  const { clusters, hub, backupCopies, remoteNetworks = [] } = settings;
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
  if (hub && !clusters.some((each) => each.alias === hub))
    yield `hub is "${hub}"; it must be a cluster's alias: ${listed(clusters.map((each) => each.alias))}.`;
  if (backupCopies && [primary, ...clusters].some(({ region }) => region === backupCopies.region))
    yield `backupCopies.region is the clusters' own. Name another.`;
  for (const environment of remoteNetworks
    .map(environmentName)
    .filter((each) => !remotesOf(settings).map(environmentName).includes(each)))
    yield `remoteNetworks has ${environment}, which is the core stack's own place or no cluster's. Correct it, or take it out.`;
}

function* ofNeeds({
  capabilities,
  clusters,
  subnetIds,
  securityGroupIds,
  vpcEndpoints,
  backupCopies,
  tableName = '',
}: Settings): Generator<string> {
  if (RESTORED_TABLE.test(tableName))
    yield 'tableName is named like a table that a Restore makes, which the backups role may write. Use another name.';
  if (backupCopies && backupCopies.keyArn.split(':')[3] !== backupCopies.region)
    yield `backupCopies.keyArn must be a key in ${backupCopies.region}, where the copies are.`;
  if (backupCopies?.roleArn && accountIn(backupCopies.keyArn) !== accountIn(backupCopies.roleArn))
    yield 'backupCopies.keyArn must be a key of the account that roleArn is in. Otherwise the copies are lost with this one.';
  if (Boolean(subnetIds) !== Boolean(securityGroupIds))
    yield 'Set subnetIds and securityGroupIds together, or neither.';
  if (capabilities.includes('etcd') && !capabilities.includes('certificates'))
    yield 'The capability etcd gets its TLS from the capability certificates. Enable that too.';
  if (capabilities.includes('postgres') && !subnetIds)
    yield 'The capability postgres connects to private databases, so it needs subnetIds and securityGroupIds.';
  if (capabilities.includes('postgres') && !clusters.some((each) => each.postgres))
    yield 'The capability postgres needs a cluster with the setting postgres, which says where its databases go.';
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
