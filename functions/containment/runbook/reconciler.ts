import { ALERTS } from '../../../events/outside.js';
import { usableAlarm } from '../../../shared/checks/access.js';
import { alarmNameOf } from '../../../shared/checks/fields.js';
import { unique } from '../../../shared/collections.js';
import { defineReconciler, type ObserveContext, type Readers, targetOf } from '../../../shared/sdk/core.js';
import type { ContainmentClients } from '../clients.js';
import { isContainment, isOpen, RUNBOOK_LABEL, type RunbookRun, runbookRuns } from '../run/kind.js';
import type { StepContext } from '../steps/context.js';
import { resolveSteps } from '../steps/resolve.js';
import { keyOfValues } from './admission.js';
import { alertSource } from './alertmanager.js';
import { decideRunbook } from './decide.js';
import { type Runbook, runbooks } from './kind.js';
import { defaultsOf } from './parameters.js';
import { previewsOf } from './previews.js';
import { type RunbookObservation, type RunbookState, runbookStateSchema } from './state.js';
import { triggerStates } from './triggers.js';
import { namedWorkloadsOf, scopedWorkloadsOf } from './workloads.js';

export const runbookReconciler = defineReconciler({
  kind: runbooks,
  state: runbookStateSchema,
  observe,
  decide: decideRunbook,
  // Which workloads have a healthy revision can be read from the bucket again.
  durablePartOf: ({ scope, ...state }) => ({ ...state, scope: scope && { ...scope, recorded: {} } }),
});

async function observe(
  runbook: Runbook,
  observing: ObserveContext<RunbookState, ContainmentClients>,
): Promise<RunbookObservation> {
  const { read, clients, state } = observing;
  const { cluster } = read;
  const { namespace = '', name } = runbook.metadata;
  const { triggers = [], steps, parameters, scope } = runbook.spec;
  const triggerAlarms = triggers.flatMap(({ alarm }) => alarm ?? []);
  const verifyAlarms = steps.flatMap(({ verify }) => verify?.checks ?? []).flatMap(({ alarm }) => alarm ?? []);
  const found = await read.follow(clients.cloudWatch, unique([...triggerAlarms, ...verifyAlarms].map(alarmNameOf)));

  const context: StepContext = {
    cluster,
    namespace,
    runbook: name,
    run: targetOf(runbook),
    values: defaultsOf(parameters),
    scope,
    clients,
    read,
    get: read.get.bind(read),
    readAlarms: () => Promise.resolve(found),
  };
  const [alarms, alerts, runs, watched, procedure] = await Promise.all([
    Promise.all(
      triggerAlarms.map(async (each) => [each, await usableAlarm(each, found, context, clients.cloudWatch)] as const),
    ),
    read.follow(alertSource, triggers.some(({ alertmanager }) => alertmanager) ? [ALERTS.name] : []),
    runsOf(runbook, read),
    namedWorkloadsOf(runbook, observing),
    resolveSteps(steps, context),
  ]);
  const signals = { alarms: new Map(alarms), alerts: alerts.get(ALERTS.name) };
  const now = clients.clock();
  const firing = triggerStates(runbook, { ...signals, scheduledThrough: now, now })
    .flatMap(({ causes }) => causes)
    .filter((cause) => isContainment(cause) && !cause.muted);
  const previews = await previewsOf(firing, runbook, runs, context);
  const isUrgent = firing.some(
    ({ id, given }) =>
      !state?.handled.includes(id) && !previews.get(keyOfValues({ ...context.values, ...given }))?.outOfScope,
  );
  const scoped = await scopedWorkloadsOf(runbook, observing, { isUrgent });
  return { ...signals, runs, watched, scoped, procedure, previews, minimum: cluster.guardrails };
}

async function runsOf({ metadata: { namespace, name } }: Runbook, read: Readers): Promise<RunbookRun[]> {
  const listed = await read.list(runbookRuns, { namespace, labelSelector: `${RUNBOOK_LABEL}=${name}` });
  // Get the runs that can still change one by one, because only a get is tracked.
  const runs = await Promise.all(
    listed.map(async (run) => (isOpen(run) || run.status?.holds ? read.get(runbookRuns, run.metadata) : run)),
  );
  return runs.filter((run) => run !== undefined).sort((a, b) => b.spec.createdAt.localeCompare(a.spec.createdAt));
}
