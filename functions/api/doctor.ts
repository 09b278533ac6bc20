import { audited } from '../../shared/api/audited.js';
import { clusterNamed } from '../../shared/api/context.js';
import { messageOf } from '../../shared/errors.js';
import type { ClusterEntry } from '../../shared/lambda/deployment.js';
import { settingsIn } from '../../shared/settings.js';
import { HealthStore } from '../../shared/store/health.js';
import { SWEEP } from '../sweep/definition.js';
import type { Call, Operation } from './backend.js';
import { checksOf, type Evidence } from './checks.js';
import { channelViews } from './notifications.js';
import type { Check } from './responses.js';

export const probe: Operation<'probe'> = async ({ cluster }, call) => {
  const { alias } = clusterNamed(cluster, call.clusters);
  const { correlationId } = call;
  await audited({ cluster: alias }, { action: 'probe', why: 'To check the deployment.' }, call, async () => {
    const [refusal] = await call.putEvents(alias, [{ type: 'Probe', detail: { correlationId } }]);
    if (refusal) throw new Error(`The bus refused the probe: ${refusal.code}`);
  });
  return { message: `Ask /v1/diagnosis for the probe ${correlationId}.`, correlationId };
};

async function capabilityChecks(cluster: ClusterEntry, call: Call): Promise<Check[]> {
  const checks = call.capabilities.flatMap(({ name, settings: schema, doctorChecks = [] }) =>
    doctorChecks.map(async (check): Promise<Check[]> => {
      const link = check.title;
      try {
        const result = await check.run({ cluster, settings: schema ? settingsIn(schema, call.settings) : {} });
        return result ? [{ link, ...result }] : [];
      } catch (error) {
        const fix = `Make sure that the apiPermissions of the capability ${name} allow what the check does.`;
        return [{ link, outcome: 'fail', message: `It cannot be checked: ${messageOf(error)}`, fix }];
      }
    }),
  );
  return (await Promise.all(checks)).flat();
}

export const diagnosis: Operation<'diagnosis'> = async ({ cluster, probe: id }, call) => {
  const entry = clusterNamed(cluster, call.clusters);
  const store = new HealthStore(call.table);
  const answerOf = async (name: string): Promise<Evidence['probes'][number]> => {
    const result = await store.probeResult(name, entry.alias);
    return [name, result?.id === id ? result : undefined];
  };
  const [described, probes, health, deadLetters, pages, notices, quota] = await Promise.all([
    call.describeCluster(entry).catch(messageOf),
    Promise.all([...call.capabilities.map(({ name }) => name), SWEEP].map(answerOf)),
    store.all(),
    call.deadLetters.counts(),
    call.countSubscribers('pages').catch(messageOf),
    call.countSubscribers('notices').catch(messageOf),
    call.lambdaQuota().catch(messageOf),
  ]);
  const common = checksOf({
    entry,
    described,
    probes,
    deadLetters,
    subscribers: { pages, notices },
    channels: await channelViews(call),
    lambda: { quota, clusters: call.clusters.length },
    health: health.get(entry.alias) ?? {},
    now: call.clock(),
  });
  // The capabilities' checks assume that the cluster exists.
  return { checks: typeof described === 'string' ? common : [...common, ...(await capabilityChecks(entry, call))] };
};

export const redrive: Operation<'redrive'> = ({ reason = 'To replay the dead letters.' }, call) =>
  audited({}, { action: 'redrive', why: reason }, call, () => call.deadLetters.redrive());
