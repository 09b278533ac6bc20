import * as z from 'zod';
import { catalog } from '../functions/catalog.js';
import { DEFAULT_WATCHER_IMAGE } from '../functions/watcher/definition.js';
import { SERVICE_ADDRESS, URL_ADDRESS } from '../shared/monitoring/address.js';
import { ALIAS_PATTERN } from '../shared/names.js';
import { everOpens } from '../shared/schedule/windows.js';
import { DURATION_PATTERN } from '../shared/time/duration.js';
import { series } from '../shared/words.js';

const isToken = (value: string): boolean => /\$\{Token\[|#\{Token\[/.test(value);

/** A value that is written into bundles or names, and so must be known at synth. */
const literal = (pattern: RegExp, expected: string) =>
  z.string({ error: `must be ${expected}` }).regex(pattern, `must be ${expected}`);

/** A value that only goes into the template, and so can come from another construct. */
const reference = (pattern: RegExp, expected: string) =>
  z
    .string({ error: `must be ${expected}` })
    .refine((value) => isToken(value) || pattern.test(value), `must be ${expected}`);

/** `-c` can only give text, so a list can also be written with commas. */
const list = <Item extends z.ZodType>(item: Item, least: string) =>
  z.preprocess(
    (value: z.input<Item>[] | string) => (typeof value === 'string' ? value.split(/[\s,]+/).filter(Boolean) : value),
    z.array(item, { error: `must list ${least}` }).min(1, `must list ${least}`),
  );

const choice = <const Values extends string[]>(...values: Values) =>
  z.enum(values, { error: `must be ${series(values, 'or')}` });

const alias = literal(ALIAS_PATTERN, 'at most 40 lower-case letters, digits and hyphens');
const account = literal(/^\d{12}$/, 'an account id of 12 digits, in quotes');

const region = literal(/^[a-z]{2,4}(-[a-z]+)+-\d+$/, 'a Region such as eu-west-1');
const ROLE_ARN = [/^arn:[\w-]+:iam::\d{12}:role\/[\w+=,.@/-]+$/, "an IAM role's ARN"] as const;
const KEY_ARN = [/^arn:[\w-]+:kms:[\w-]+:\d{12}:key\/[\w-]+$/, "a KMS key's ARN, not its alias"] as const;
const BUCKET_NAME = [/^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/, "an S3 bucket's name"] as const;

const count = (most: number) =>
  z
    .int({ error: `must be a number from 1 to ${most}` })
    .min(1, `must be a number from 1 to ${most}`)
    .max(most, `must be a number from 1 to ${most}`);

const window = z
  .strictObject({
    cron: z.string({ error: 'must be five fields, as in a CronJob' }),
    duration: literal(DURATION_PATTERN, 'a number and a unit, such as 2h'),
    timeZone: z.string({ error: 'must be a time zone such as Europe/Berlin' }).optional(),
  })
  .refine(everOpens, 'must have a cron of five fields that comes round, and a time zone such as Europe/Berlin');

const minimum = z.strictObject({
  approval: choice('Required', 'None').optional(),
  dryRun: z.boolean({ error: 'must be true or false' }).optional(),
  windows: list(window, 'at least one window').optional(),
  maxPerHour: count(60).optional(),
  maxDisruptions: count(50).optional(),
});

const text = z.string({ error: 'must be text; put it in quotes' });
const toleration = z.strictObject({
  key: text.optional(),
  operator: choice('Equal', 'Exists').optional(),
  value: text.optional(),
  effect: choice('NoSchedule', 'PreferNoSchedule', 'NoExecute').optional(),
});

const patterns = list(literal(/^.+$/, 'a name, which may have * and {namespace}'), 'at least one pattern');
const grant = z.strictObject({
  namespaces: patterns,
  alarms: patterns.optional(),
  functions: patterns.optional(),
  databases: patterns.optional(),
  secrets: patterns.optional(),
  metrics: patterns.optional(),
  syncs: patterns.optional(),
  promql: z.boolean({ error: 'must be true or false' }).optional(),
});

const address = literal(
  new RegExp(`${SERVICE_ADDRESS.source}|${URL_ADDRESS.source}`),
  'a Service such as monitoring/prometheus:9090, or a URL with no credentials and no query',
);

const price = z.number({ error: 'must be dollars an hour, such as 0.04' }).positive('must be more than 0');
const prices = z.strictObject({ cpu: price, memory: price });

const postgres = z.strictObject({
  subnetGroup: literal(/^[\w. -]{1,255}$/, "a DB subnet group's name, as plain text and not as a token"),
  securityGroupIds: list(literal(/^sg-[0-9a-f]+$/, 'an id such as sg-0a1b2c3d, as plain text'), 'at least one group'),
  instanceClasses: list(literal(/^db\.[a-z0-9.*-]+$/, 'a class, which may have *'), 'at least one class').optional(),
  maxInstances: count(16).optional(),
  maxCapacity: count(256).optional(),
  extensions: list(literal(/^[a-z][-\w]*$/, "an extension's name"), 'at least one extension').optional(),
  caBundle: literal(/-----BEGIN CERTIFICATE-----/, 'certificates in PEM').optional(),
});

export const clusterFields = z.strictObject({
  name: literal(/^[0-9A-Za-z][\w-]{0,99}$/, "the cluster's name in EKS, as plain text and not as an ARN or a token"),
  alias: alias.optional(),
  account: account.optional(),
  region: region.optional(),
  labels: z.record(z.string(), text).default({}),
  guardrails: minimum.optional(),
  grants: list(grant, 'at least one grant').optional(),
  prometheus: address.optional(),
  prometheusLabels: z.record(literal(/^[A-Za-z_]\w*$/, "a label's name"), text).optional(),
  alertmanager: address.optional(),
  prices: prices.optional(),
  postgres: postgres.optional(),
  argoCdNamespace: literal(/^[a-z0-9-]{1,63}$/, "a namespace's name").optional(),
  enforcesNetworkPolicy: z.boolean({ error: 'must be true or false' }).optional(),
  strictNetworkPolicy: z.boolean({ error: 'must be true or false' }).optional(),
  mayBeOffline: z.boolean({ error: 'must be true or false' }).optional(),
  watcherNodeSelector: z.record(z.string(), text).optional(),
  watcherTolerations: list(toleration, 'at least one toleration').optional(),
  predecessor: alias.optional(),
  install: choice('installer', 'gitops').default('installer'),
  accessEntries: choice('managed', 'external').default('managed'),
  watcherIdentity: choice('podIdentity', 'irsa').default('podIdentity'),
  oidcIssuer: literal(
    /^https:\/\/[\w./-]+[\w]$/,
    'a URL such as https://oidc.eks.eu-west-1.amazonaws.com/id/0123ABCD',
  ).optional(),
});

/** `prod` is the cluster of that name, and `prod=Main_Cluster` gives one an alias. */
function clusterFromText(value: z.input<typeof clusterFields> | string) {
  if (typeof value !== 'string') return value;
  const [, alias, name = ''] = /^(?:([^=]*)=)?(.*)$/s.exec(value) ?? [];
  return { name, alias };
}

const cluster = z
  .preprocess(clusterFromText, clusterFields)
  .transform((fields) => ({ ...fields, alias: fields.alias ?? fields.name.toLowerCase().replaceAll('_', '-') }));

const subnetIds = list(reference(/^subnet-[0-9a-f]+$/, 'an id such as subnet-0a1b2c3d'), 'at least one subnet');
const securityGroupIds = list(reference(/^sg-[0-9a-f]+$/, 'an id such as sg-0a1b2c3d'), 'at least one group');
const remoteNetwork = z.strictObject({ account, region, subnetIds, securityGroupIds });

const capabilityNames = catalog.map(({ name }) => name);

export const settingsSchema = z.strictObject({
  name: literal(
    /^(?!default$)[a-z]([a-z0-9-]{0,22}[a-z0-9])?$/,
    'at most 24 lower-case letters, digits and hyphens, and not "default"',
  ).default('outrigger'),
  clusters: list(cluster, 'at least one EKS cluster, as in: -c clusters=prod'),
  account: account.optional(),
  region: region.optional(),
  hub: alias.optional(),
  capabilities: list(choice(...capabilityNames), 'at least one capability').default(
    catalog.filter(({ enabledByDefault }) => enabledByDefault).map(({ name }) => name),
  ),
  subnetIds: subnetIds.optional(),
  securityGroupIds: securityGroupIds.optional(),
  remoteNetworks: list(remoteNetwork, 'at least one network').optional(),
  vpcEndpoints: z
    .strictObject({
      vpcId: reference(/^vpc-[0-9a-f]+$/, 'an id such as vpc-0a1b2c3d'),
      cidrs: list(reference(/^[\d.]+\/\d+$/, 'a range such as 10.0.0.0/16'), "all of the VPC's ranges"),
      routeTableIds: list(reference(/^rtb-[0-9a-f]+$/, 'an id such as rtb-0a1b2c3d'), "the subnets' route tables"),
      except: list(z.string(), 'at least one service').optional(),
    })
    .optional(),
  keyArn: reference(...KEY_ARN).optional(),
  tableName: reference(/^[\w.-]{3,255}$/, "a DynamoDB table's name").optional(),
  bucketName: reference(...BUCKET_NAME).optional(),
  backupCopies: z
    .strictObject({
      region,
      bucketName: literal(...BUCKET_NAME),
      keyArn: literal(...KEY_ARN),
      roleArn: literal(...ROLE_ARN).optional(),
    })
    .optional(),
  permissionsBoundary: reference(/^arn:[\w-]+:iam::(\d{12}|aws):policy\/.+$/, "a managed policy's ARN").optional(),
  troubleshootingUrl: literal(/^https?:\/\/[^\s#]{1,300}$/, 'the URL of a page, with no #').optional(),
  watcherImage: reference(/^\S+$/, 'an image that has Node 20 or later').default(DEFAULT_WATCHER_IMAGE),
});

/** The settings as they are written: as construct props, as CDK context, or in a file. */
export type OutriggerProps = z.input<typeof settingsSchema>;
/** The settings with their defaults filled in. */
export type Settings = z.output<typeof settingsSchema>;
export type ClusterSettings = Settings['clusters'][number];

export const SETTING_NAMES = Object.keys(settingsSchema.shape);
export const CLUSTER_SETTING_NAMES = Object.keys(clusterFields.shape);

export const SHAPES: Record<string, object> = {
  '': settingsSchema.shape,
  vpcEndpoints: settingsSchema.shape.vpcEndpoints.unwrap().shape,
  backupCopies: settingsSchema.shape.backupCopies.unwrap().shape,
  clusters: clusterFields.shape,
  remoteNetworks: remoteNetwork.shape,
  guardrails: minimum.shape,
  grants: grant.shape,
  prices: prices.shape,
  postgres: postgres.shape,
  windows: window.shape,
  watcherTolerations: toleration.shape,
};
