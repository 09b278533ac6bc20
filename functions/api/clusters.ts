import { knowledgeOf } from '../../shared/api/knowledge.js';
import { MAX_PAGE_SIZE } from '../../shared/api/limits.js';
import { recordsIn } from '../../shared/api/paging.js';
import { resourceView } from '../../shared/api/resource-view.js';
import { mapConcurrently } from '../../shared/collections.js';
import { alertsOf, alertsRaisedBy } from '../../shared/health/alerts.js';
import type { ClusterEntry } from '../../shared/lambda/deployment.js';
import { pauseOfRecovery } from '../../shared/store/command-items.js';
import { CommandStore } from '../../shared/store/commands.js';
import { type ClusterHealth, HealthStore } from '../../shared/store/health.js';
import type { Call, Operation } from './backend.js';
import { channelViews } from './notifications.js';
import type { HoldView, Trouble } from './responses.js';
import {
  troubleOfChannels,
  troubleOfCluster,
  troubleOfPauses,
  troubleOfQueues,
  troubleOfRecovery,
  troubleOfResource,
  worstOf,
} from './trouble.js';
import { holdViews, pauseViews } from './views.js';

const MOST_PROBLEMS = 20;

async function survey({ alias: cluster, name, mayBeOffline, remote }: ClusterEntry, health: ClusterHealth, call: Call) {
  const now = call.clock();
  const counts = { resources: 0, notReady: 0, plans: 0, approvals: 0 };
  const own = troubleOfCluster(cluster, health, now);
  const store = new CommandStore(call.table);
  const recovery = await store.recoveryOf(cluster);
  const trouble: Trouble[] = [
    ...(recovery ? [troubleOfRecovery(cluster, recovery)] : []),
    ...own.map((each): Trouble => (mayBeOffline ? { ...each, severity: 'notReady' } : each)),
  ];
  const problems = trouble.map(({ message }) => message);
  const holds: HoldView[] = [];
  for await (const { record, capability } of recordsIn({ cluster }, call)) {
    const { state = {} } = record;
    const view = resourceView(cluster, record);
    if (!view) continue;
    const { alerts: declared, kinds = [] } = call.capabilities.find((each) => each.name === capability) ?? {};
    const alerts = alertsRaisedBy(state, alertsOf({ alerts: declared }), now);
    const found = troubleOfResource(view, state, { alerts, kind: kinds.find(({ kind }) => kind === view.kind) }, now);
    problems.push(...alerts.map(({ description }) => `${description}: ${record.sk}`));
    if (alerts.length === 0 && found.some(({ severity }) => severity === 'incident'))
      problems.push(`An incident is open: ${record.sk}: ${view.message}`);
    trouble.push(...found);
    holds.push(...holdViews(cluster, record));
    counts.resources += 1;
    counts.notReady += Number(view.ready !== 'True');
    counts.plans += Number(state.plans?.run !== undefined && state.plans.run.state.reason !== 'Rejected');
    counts.approvals += Number(state.plans?.run?.state.reason === 'AwaitingApproval');
  }
  const { sweptAt, watcherSeenAt } = health;
  const standing = { healthy: problems.length === 0, problems: problems.slice(0, MOST_PROBLEMS) };
  return {
    view: { cluster, name, region: remote?.region ?? call.region, ...standing, sweptAt, watcherSeenAt, ...counts },
    trouble: worstOf(trouble),
    holds: holds.slice(0, MAX_PAGE_SIZE),
    commands: [
      ...(recovery ? [{ scope: { cluster }, pause: pauseOfRecovery(recovery) }, ...(recovery.pauses ?? [])] : []),
      ...(await store.list(cluster)),
    ],
  };
}

export const clusters: Operation<'clusters'> = async (_, call) => {
  const now = call.clock();
  const [health, everything, channels, deadLetters] = await Promise.all([
    new HealthStore(call.table).all(),
    new CommandStore(call.table).list(),
    channelViews(call),
    // The rest of the status is needed most during an outage, so this failure is ignored.
    call.deadLetters.counts().catch(() => []),
  ]);
  const found = await mapConcurrently(call.clusters, 10, (each) => survey(each, health.get(each.alias) ?? {}, call));
  const pauses = pauseViews([...everything, ...found.flatMap((each) => each.commands)], now).slice(0, MAX_PAGE_SIZE);
  return {
    ...knowledgeOf(call.clusters, health, now),
    deployment: { name: call.deployment, region: call.region, caller: call.caller },
    clusters: found.map(({ view }) => view),
    pauses,
    holds: found.flatMap(({ holds }) => holds).slice(0, MAX_PAGE_SIZE),
    trouble: worstOf([
      ...found.flatMap(({ trouble }) => trouble),
      ...troubleOfPauses(pauses, now),
      ...troubleOfQueues(deadLetters),
      ...troubleOfChannels(channels),
    ]),
    kinds: call.capabilities.flatMap(({ kinds }) => kinds.map(({ kind }) => kind)),
  };
};
