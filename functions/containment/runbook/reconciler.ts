import { ALERTS } from '../../../events/outside.js';
import { usableAlarm } from '../../../shared/checks/access.js';
import { alarmNameOf } from '../../../shared/checks/fields.js';
import { unique } from '../../../shared/collections.js';
import { digestOf } from '../../../shared/digest.js';
import type { Readers } from '../../../shared/engine/clients.js';
import { targetOf, typeAmong } from '../../../shared/engine/plans/object-action.js';
import { defineReconciler, type Reconciler } from '../../../shared/engine/reconciler.js';
import { ownerLabelOf } from '../../../shared/health/owner.js';
import { alertSource } from '../../../shared/monitoring/alerts.js';
import { MANAGED_BY } from '../../../shared/names.js';
import { timestamp } from '../../../shared/time/clock.js';
import { configOf, contentOf, imagesOf, revisionOf } from '../../../shared/workloads/revision.js';
import { podsOf, WORKLOAD_TYPES } from '../../../shared/workloads/workload.js';
import { type Archive, healthyName } from '../archive.js';
import type { Ports } from '../ports.js';
import { isOpen, RECOVERED_ANNOTATION, RUNBOOK_LABEL, type RunbookRun, runbookRuns } from '../run/kind.js';
import { pinSteps } from '../steps/pin.js';
import { decideRunbook, type RunbookObservation } from './decide.js';
import type { Watched } from './health.js';
import { type Runbook, runbooks } from './kind.js';

export function runbookReconciler(ports: Ports): Reconciler {
  const { contents, healthy } = ports.archive;
  return defineReconciler({
    kind: runbooks,
    observe: (runbook, read) => observe(runbook, read, ports),
    decide: decideRunbook,
    actions: {
      async startRun({ name, spec }, { resource: { metadata } }, write) {
        // With no owner, so that its record and its undo outlast the Runbook.
        const labels = { ...MANAGED_BY, ...ownerLabelOf(metadata), [RUNBOOK_LABEL]: metadata.name };
        const { apiVersion, kind } = runbookRuns;
        await write.create(runbookRuns, {
          apiVersion,
          kind,
          metadata: { namespace: metadata.namespace, name, labels },
          spec,
        });
        write.count('RunsStarted');
        return { cause: spec.cause, parameters: spec.parameters };
      },
      async markRecovery({ run, recoveredAt }, _, write) {
        await write.patch(runbookRuns, run.metadata, {
          metadata: { annotations: { [RECOVERED_ANNOTATION]: recoveredAt } },
        });
        return { recoveredAt };
      },
      pruneRun: ({ run }, _, write) => write.delete(runbookRuns, run.metadata),
      async recordRevision({ watched: { workload, config } }, { resource: { metadata }, now }, write) {
        const where = { cluster: write.cluster.alias, namespace: metadata.namespace };
        const { template } = workload.spec;
        const record = { ...revisionOf(workload, config), images: imagesOf(template), recordedAt: timestamp(now) };
        await contents.put(where, record.template, template);
        for (const content of config.map(contentOf)) await contents.put(where, digestOf(content), content);
        await healthy.put(where, healthyName(metadata.name, workload.metadata.uid), record); // last, so that it never names what is not there
        return record;
      },
    },
  });
}

async function observe(runbook: Runbook, read: Readers, ports: Ports): Promise<RunbookObservation> {
  const { cluster } = read;
  const { namespace = '', name } = runbook.metadata;
  const { triggers = [], steps, parameters = [] } = runbook.spec;
  const ringing = triggers.flatMap(({ alarm }) => alarm ?? []);
  const checked = steps.flatMap(({ verify }) => verify?.checks ?? []).flatMap(({ alarm }) => alarm ?? []);
  const found = await read.follow(ports.cloudWatch, unique([...ringing, ...checked].map(alarmNameOf)));

  const values = Object.fromEntries(
    parameters.flatMap((each) => (each.default === undefined ? [] : [[each.name, String(each.default)]])),
  );
  const pinning = {
    cluster,
    namespace,
    runbook: name,
    run: targetOf(runbook),
    values,
    ports,
    read,
    get: read.get.bind(read),
  };
  const [alarms, alerts, runs, watched, procedure] = await Promise.all([
    Promise.all(
      ringing.map(async (each) => [each, await usableAlarm(each, found, pinning, ports.cloudWatch)] as const),
    ),
    read.follow(alertSource, triggers.some(({ alertmanager }) => alertmanager) ? [ALERTS.name] : []),
    runsOf(runbook, read),
    watchedBy(runbook, read, ports.archive),
    pinSteps(steps, { ...pinning, readAlarms: () => Promise.resolve(found) }),
  ]);
  return {
    alarms: new Map(alarms),
    alerts: alerts.get(ALERTS.name),
    runs,
    watched,
    procedure,
    minimum: cluster.guardrails,
  };
}

async function runsOf({ metadata: { namespace, name } }: Runbook, read: Readers): Promise<RunbookRun[]> {
  const listed = await read.list(runbookRuns, { namespace, labelSelector: `${RUNBOOK_LABEL}=${name}` });
  // Those that can still change are read again, so as to be watched.
  const runs = await Promise.all(
    listed.map(async (run) => (isOpen(run) || run.status?.holds ? read.get(runbookRuns, run.metadata) : run)),
  );
  return runs.filter((run) => run !== undefined).sort((a, b) => b.spec.createdAt.localeCompare(a.spec.createdAt));
}

/** The workloads that a step may have to take back to a healthy revision. */
async function watchedBy(
  { metadata: { namespace, name }, spec }: Runbook,
  read: Readers,
  { healthy }: Archive,
): Promise<Watched[]> {
  const references = spec.steps.flatMap(({ rollback, revertConfig }) => (rollback ?? revertConfig)?.targetRef ?? []);
  const watched: Watched[] = [];
  for (const { kind, name: target } of new Map(
    references.map((each) => [`${each.kind}/${each.name}`, each]),
  ).values()) {
    const workload = await read.get(typeAmong(WORKLOAD_TYPES, kind), { namespace, name: target });
    if (!workload) continue;
    const [config, pods, record] = await Promise.all([
      configOf(workload, read.get.bind(read)),
      podsOf(workload, read),
      healthy.get({ cluster: read.cluster.alias, namespace }, healthyName(name, workload.metadata.uid)),
    ]);
    watched.push({ workload, config, pods, healthy: record });
  }
  return watched;
}
