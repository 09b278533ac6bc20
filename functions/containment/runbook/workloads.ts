import { mapConcurrently, unique } from '../../../shared/collections.js';
import { digestOf } from '../../../shared/digest.js';
import { Chains } from '../../../shared/gitops/chain.js';
import { configMaps, namespaces } from '../../../shared/kube/builtins.js';
import { keyOf, qualifiedName } from '../../../shared/kube/objects.js';
import { labelSelectorOf } from '../../../shared/kube/selectors.js';
import { isPlatform } from '../../../shared/ownership.js';
import { referencesIn } from '../../../shared/references.js';
import { type ObserveContext, type Reader, typeAmong } from '../../../shared/sdk/core.js';
import { MINUTE } from '../../../shared/time/duration.js';
import { counted } from '../../../shared/words.js';
import { configMapNames, configOf, templateDigest } from '../../../shared/workloads/revision.js';
import type { Workload } from '../../../shared/workloads/types.js';
import { podsOf, replicasOf, rolloutOf, WORKLOAD_TYPES } from '../../../shared/workloads/workload.js';
import { healthyName } from '../archive.js';
import type { ContainmentClients } from '../clients.js';
import { hasParameters, namedBy, rollbackFieldsOf, type TargetField } from '../steps/targets.js';
import type { WatchedWorkload } from './health.js';
import type { Runbook } from './kind.js';
import type { RunbookState, ScopedWorkload, ScopeObservation } from './state.js';

// Reads the workloads whose healthy revisions a Runbook records. A scope may have thousands, so they are listed and not
// tracked, and only those that have changed cost any more reads.

/** These two keep a Runbook's state within its table item. The other workloads that have changed wait their turn. */
export const MAX_WORKLOADS = 3000;
const MAX_EXAMINED = 300;
const CONCURRENT_READS = 16;
const CHECK_SYNCS_EVERY = 15 * MINUTE;
const MAX_SYNC_WARNINGS = 10;

type Context = ObserveContext<RunbookState, ContainmentClients>;

async function examine(
  workload: Workload,
  { metadata: { namespace, name } }: Runbook,
  get: Reader['getUntracked'],
  { read, clients }: Context,
): Promise<WatchedWorkload> {
  const where = { cluster: read.cluster.alias, namespace };
  const [config, pods, healthy] = await Promise.all([
    configOf(workload, get),
    podsOf(workload, read),
    clients.archive.healthy.get(where, healthyName(name, workload.metadata.uid)),
  ]);
  return { workload, config, pods, healthy };
}

export async function namedWorkloadsOf(runbook: Runbook, context: Context): Promise<WatchedWorkload[]> {
  const { namespace = '' } = runbook.metadata;
  const get = context.read.get.bind(context.read);
  const named = rollbackFieldsOf(runbook.spec.steps)
    .filter((field) => !hasParameters(field))
    .map((field) => namedBy(field, {}, namespace))
    .filter((each) => isPlatform({ namespace }) || each.namespace === namespace);
  const watched: WatchedWorkload[] = [];
  for (const each of new Map(named.map((ref) => [keyOf(ref), ref])).values()) {
    const workload = await get(typeAmong(WORKLOAD_TYPES, each.kind), each);
    if (workload) watched.push(await examine(workload, runbook, get, context));
  }
  return watched;
}

const isParameter = (text = ''): boolean => referencesIn(text).length > 0;

/** The workloads that the field may name. These are the rules of `namespaceInScope`, applied to a list. */
async function listFor(field: TargetField, { metadata, spec }: Runbook, read: Reader): Promise<Workload[]> {
  const { namespace: home = '' } = metadata;
  const { selector = {}, namespaceSelector } = spec.scope ?? {};
  const mayLeaveHome = isPlatform({ namespace: home }) && field.namespace !== undefined;
  const isAnywhere = mayLeaveHome && isParameter(field.namespace);
  if (isAnywhere && !namespaceSelector) return [];

  const [workloads, selected] = await Promise.all([
    read.list(typeAmong(WORKLOAD_TYPES, field.type.kind), {
      namespace: isAnywhere ? undefined : mayLeaveHome ? field.namespace : home,
      labelSelector: labelSelectorOf(selector) || undefined,
    }),
    mayLeaveHome && namespaceSelector
      ? read.listMetadata(namespaces, { labelSelector: labelSelectorOf(namespaceSelector) || undefined })
      : undefined,
  ]);
  const allowed = selected && new Set(selected.map((each) => each.metadata.name));
  return workloads.filter(
    ({ metadata: { namespace = '', name, deletionTimestamp } }) =>
      !deletionTimestamp && (allowed?.has(namespace) ?? true) && (isParameter(field.name) || name === field.name),
  );
}

/** The resourceVersion of each ConfigMap that these workloads may use, by `namespace/name`. */
async function configVersionsFor(workloads: Workload[], read: Reader): Promise<Map<string, string>> {
  const using = workloads.filter(({ spec }) => configMapNames(spec.template.spec).length > 0);
  const places = unique(using.map(({ metadata }) => metadata.namespace));
  if (places.length === 0) return new Map();
  const found = await read.listMetadata(configMaps, { namespace: places.length === 1 ? places[0] : undefined });
  return new Map(found.map(({ metadata }) => [qualifiedName(metadata), metadata.resourceVersion]));
}

function summaryOf(workload: Workload, versions: Map<string, string>): ScopedWorkload {
  const { kind, metadata, spec } = workload;
  const { namespace, uid } = metadata;
  const config = configMapNames(spec.template.spec).map(
    (name) => versions.get(qualifiedName({ namespace, name })) ?? '',
  );
  return {
    uid,
    id: digestOf(uid).slice(0, 10),
    title: `${kind} ${qualifiedName(metadata)}`,
    fingerprint: digestOf([templateDigest(spec.template), config]).slice(0, 10),
    hasReplicas: replicasOf(workload) > 0,
  };
}

async function syncWarningsFor(workloads: Workload[], { metadata }: Runbook, read: Reader): Promise<string[]> {
  const chains = new Chains(metadata.namespace ?? '', read);
  const found = await mapConcurrently(workloads, CONCURRENT_READS, (each) => chains.over(each));
  const lines = unique(found.flatMap(({ warning }) => warning ?? []));
  const more = lines.length - MAX_SYNC_WARNINGS;
  return more > 0
    ? [...lines.slice(0, MAX_SYNC_WARNINGS), `The scope has ${counted(more, 'more such workload')}.`]
    : lines;
}

/** With `isUrgent`, a run may be about to start, so whatever can wait is left for later. */
export async function scopedWorkloadsOf(
  runbook: Runbook,
  context: Context,
  { isUrgent }: { isUrgent: boolean },
): Promise<ScopeObservation | undefined> {
  const { read, state, clients } = context;
  const fields = rollbackFieldsOf(runbook.spec.steps).filter(hasParameters);
  if (fields.length === 0) return undefined;
  const distinct = new Map(fields.map((field) => [keyOf(namedBy(field, {})), field]));
  const lists = await Promise.all([...distinct.values()].map((field) => listFor(field, runbook, read)));
  const all = [...new Map(lists.flat().map((each) => [each.metadata.uid, each])).values()];
  const workloads = all.slice(0, MAX_WORKLOADS);
  const versions = await configVersionsFor(workloads, read);
  const entries = workloads.map((workload) => ({ workload, summary: summaryOf(workload, versions) }));

  // A healthy period that has begun is never interrupted for lack of room, and broken workloads cannot take it all.
  const rankOf = (workload: Workload) =>
    state?.trials[workload.metadata.uid]?.since !== undefined ? 0 : rolloutOf(workload).isComplete ? 1 : 2;
  const changed = entries
    .filter(({ summary }) => summary.hasReplicas && state?.scope?.recorded[summary.id] !== summary.fingerprint)
    .sort((a, b) => rankOf(a.workload) - rankOf(b.workload))
    .slice(0, MAX_EXAMINED);
  await mapConcurrently(changed, CONCURRENT_READS, async ({ workload, summary }) => {
    summary.watched = await examine(workload, runbook, read.getUntracked.bind(read), context);
  });

  let { syncWarnings } = state?.scope ?? {};
  const [at, { generation = 0 }] = [clients.clock().getTime(), runbook.metadata];
  const isCurrent = syncWarnings?.generation === generation && at - syncWarnings.at < CHECK_SYNCS_EVERY;
  if (!isCurrent && !isUrgent)
    syncWarnings = { lines: await syncWarningsFor(workloads, runbook, read), at, generation };
  return { workloads: entries.map(({ summary }) => summary), surplus: all.length - workloads.length, syncWarnings };
}
