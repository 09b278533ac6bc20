import { unique } from '../../shared/collections.js';
import type { Reader } from '../../shared/engine/clients.js';
import { type CustomResourceDefinition, deployments } from '../../shared/kube/builtins.js';
import type { KubeClient } from '../../shared/kube/client.js';
import { discover } from '../../shared/kube/discovery.js';
import { keyOf } from '../../shared/kube/objects.js';
import { counted, series } from '../../shared/words.js';
import type { Workload } from '../../shared/workloads/types.js';
import { section } from '../text.js';
import { prepareForCertManager } from './cert-manager.js';
import type { Operator } from './operators.js';
import { helmWouldDelete, policyNameOf, protect } from './protect.js';
import { changesSince, fingerprintsOf, loadRecord, saveRecord } from './record.js';
import { recordBaselines, reloaderObstaclesIn, rollouts } from './reloader.js';
import {
  leftoverWebhooks,
  notReadyIn,
  notReleasedIn,
  obstaclesIn,
  type Survey,
  survey,
  unconvertedIn,
  unservedObjectsOf,
  type ViewsOf,
  whyUnserved,
} from './survey.js';

export interface Migration {
  operator: Operator;
  kube: KubeClient;
  read: Reader;
  viewsOf: ViewsOf;
  /** From Outrigger to the operator. */
  back?: boolean;
  yes?: boolean;
  force?: boolean;
}

export interface Outcome {
  lines: string[];
  isGood: boolean;
}

/** Prepares the move if it has not been made yet, and otherwise confirms it. */
export async function migrate(migration: Migration): Promise<Outcome> {
  const found = await survey(migration.operator, migration.read, migration.viewsOf);
  const isRunning = found.signs.length > 0;
  const { operator, kube, yes, back = false } = migration;
  if (isRunning === back) return confirm(migration, found);

  const outcome = await (back ? prepareToGoBack : prepare)(migration, found);
  const record = yes ? undefined : await loadRecord(operator, kube);
  if (record?.back !== back) return outcome;
  // This is the command that confirms the move, so it must not succeed while the move has not been made.
  const state = back ? 'is not running yet' : 'is still running';
  const warning = `The move was prepared at ${record.at}, but ${operator.name} ${state}, so it cannot be confirmed.`;
  return { lines: [warning, '', ...outcome.lines], isGood: false };
}

/** What depends on the operator, apart from the served objects. */
async function unservedIn({ operator, kube, read }: Migration, found: Survey): Promise<string[]> {
  const objects = await unservedObjectsOf(operator, (await discover(kube, ['list'])).types, read);
  const ofReloader =
    operator.name === 'reloader'
      ? reloaderObstaclesIn((await read.list(deployments, {})) as Workload[], await read.list(rollouts, {}))
      : [];
  return [
    ...[...objects.map((object) => ({ object, why: whyUnserved(object) })), ...ofReloader].map(
      ({ object: { kind, metadata }, why }) => `${keyOf({ kind, ...metadata })}: ${why}`,
    ),
    ...unconvertedIn(found),
  ];
}

const numbered = (steps: (string | undefined | false)[]) =>
  steps.filter(Boolean).map((step, index) => `${index + 1}. ${step}`);

const releasesOf = (definitions: CustomResourceDefinition[]): string[] =>
  unique(
    definitions.map(
      ({ metadata: { annotations = {} } }) =>
        `${annotations['meta.helm.sh/release-name']} -n ${annotations['meta.helm.sh/release-namespace']}`,
    ),
  );

async function prepare(migration: Migration, found: Survey): Promise<Outcome> {
  const { operator, kube, read, yes, force } = migration;
  const { name, keepOption, caution } = operator;
  const { signs, served, definitions } = found;
  const obstacles = [...obstaclesIn(found), ...(await unservedIn(migration, found))];
  const lines = [
    `${name} is running, as ${series(signs, 'and')} ${signs.length > 1 ? 'show' : 'shows'}. Outrigger is standing by for ${counted(served.length, 'object')}.`,
    ...(obstacles.length > 0
      ? section('In the way', obstacles)
      : ['Outrigger serves all of them, and would change nothing.']),
  ];
  if (obstacles.length > 0 && !force)
    return { lines: [...lines, '', 'Nothing was changed. Resolve these, or accept them with --force.'], isGood: false };

  if (yes && definitions.length > 0) await protect(operator, definitions, kube);
  if (yes && name === 'reloader') await recordBaselines(served, read, kube);
  if (yes) await saveRecord(operator, { ...(await fingerprintsOf(served, kube)), back: false }, kube);
  const preparations = [
    definitions.length > 0 &&
      `Protect ${counted(definitions.length, 'CRD')}, and so the Secrets of their objects, with the admission policy ${policyNameOf(operator)}.`,
    name === 'reloader' &&
      'Annotate each workload with the configuration that it has now, so that no change is missed. This restarts no pod.',
    'Record the Secrets and objects as they are now.',
  ];
  const steps = [
    ...(yes ? [] : ['Run this command again with --yes.']),
    ...releasesOf(definitions.filter(helmWouldDelete)).map(
      (release) =>
        `Have Helm keep the CRDs: helm upgrade ${release} CHART --version INSTALLED --reuse-values ${keepOption}`,
    ),
    `Uninstall ${name} as a whole, with "helm uninstall" or by removing it from Git.${caution ? ` ${caution}` : ''}`,
    `Wait a minute, and confirm with: outrigger migrate ${name}`,
  ];
  return {
    lines: [
      ...lines,
      ...section(
        yes ? 'Done' : 'With --yes',
        preparations.filter((each) => each !== false),
      ),
      ...section('Next', numbered(steps)),
    ],
    isGood: true,
  };
}

async function prepareToGoBack({ operator, kube, yes }: Migration, { served }: Survey): Promise<Outcome> {
  const { name, reinstallOption } = operator;
  const isCertManager = name === 'cert-manager';
  if (yes && isCertManager) await prepareForCertManager(served, kube);
  if (yes) await saveRecord(operator, { ...(await fingerprintsOf(served, kube)), back: true }, kube);
  const steps = [
    !yes &&
      `Run this command again with --yes, which records the Secrets and objects as they are now.${isCertManager ? " It also marks the Secrets as cert-manager's, so that it reissues none." : ''}`,
    `Install ${name} again${reinstallOption ? `. With Helm, add: ${reinstallOption}` : '.'}`,
    `Outrigger stops writing by itself. Wait a minute, and confirm with: outrigger migrate ${name} --back`,
  ];
  return {
    lines: [
      `Outrigger serves ${counted(served.length, 'object')} in place of ${name}.`,
      ...section('Next', numbered(steps)),
    ],
    isGood: true,
  };
}

async function confirm(migration: Migration, found: Survey): Promise<Outcome> {
  const { operator, kube, back } = migration;
  const record = await loadRecord(operator, kube);
  const changes = record ? changesSince(record, await fingerprintsOf(found.served, kube)) : [];
  const problems = back
    ? notReleasedIn(found)
    : [...(await leftoverWebhooks(operator, kube)), ...notReadyIn(found), ...(await unservedIn(migration, found))];
  const objects = counted(found.served.length, 'object');
  const lines = [
    back
      ? `${operator.name} is running again, for ${objects}.`
      : `${operator.name} is not running. Outrigger serves ${objects} in its place.`,
    ...section('Problems', problems),
    ...section(`Changed since ${record?.at}`, changes),
  ];
  if (!record) lines.push('No record was made before the move, so it is not known whether anything changed.');
  else if (changes.length + problems.length === 0)
    lines.push(
      `${back ? 'Outrigger writes none of them' : 'All are Ready'}, and no Secret or object has changed since ${record.at}.`,
    );
  return { lines, isGood: record !== undefined && changes.length + problems.length === 0 };
}
