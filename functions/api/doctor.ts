import { messageOf } from '../../shared/errors.js';
import { HealthStore } from '../../shared/store/health.js';
import { backupsCapability } from '../backups/definition.js';
import { SWEEP } from '../sweep/definition.js';
import { audited } from './audited.js';
import { checksOf, type Evidence } from './checks.js';
import { clusterNamed, type Operation } from './context.js';

export const probe: Operation<'probe'> = async ({ cluster }, call) => {
  const { alias } = clusterNamed(cluster, call.clusters);
  const { correlationId } = call;
  await audited({ cluster: alias }, { action: 'probe', why: 'To check the deployment.' }, call, async () => {
    const [refusal] = await call.putEvents(alias, [{ type: 'Probe', detail: { correlationId } }]);
    if (refusal) throw new Error(`The bus refused the probe: ${refusal.code}`);
  });
  return { message: `Ask /v1/diagnosis for the probe ${correlationId}.`, correlationId };
};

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
  // Copies are restored only in the core stack's own account and Region.
  const restores = !entry.remote && call.capabilities.some(({ name }) => name === backupsCapability.name);
  const volumeKey =
    restores && typeof described !== 'string' ? await call.inspectVolumeKey(described).catch(messageOf) : undefined;
  return {
    checks: checksOf({
      entry,
      described,
      probes,
      deadLetters,
      subscribers: { pages, notices },
      lambda: { quota, clusters: call.clusters.length },
      volumeKey,
      health: health.get(entry.alias) ?? {},
      now: call.clock(),
    }),
  };
};

export const redrive: Operation<'redrive'> = ({ reason = 'To replay the dead letters.' }, call) =>
  audited({}, { action: 'redrive', why: reason }, call, () => call.deadLetters.redrive());
