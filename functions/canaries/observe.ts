import { objectionTo } from '../../shared/checks/access.js';
import { alarmsIn } from '../../shared/checks/fields.js';
import { messageOf } from '../../shared/errors.js';
import { conflictWithOlder, type ObserveContext, type Readers, type Why } from '../../shared/sdk/core.js';
import { asClause } from '../../shared/words.js';
import { takeSample } from './analysis/sample.js';
import type { CanaryClients, ReadClients } from './clients.js';
import { observeDeployment } from './deployment/observe.js';
import { canaries, type Canary } from './kind.js';
import { observeAlias } from './lambda/target.js';
import { stageOf } from './release/plan.js';
import type { CanaryState, Observation } from './release/state.js';
import { refusedTarget } from './target.js';
import { releaseSettingsOf } from './release-settings.js';

export async function observe(
  canary: Canary,
  { read, clients, state = {}, plan }: ObserveContext<CanaryState, CanaryClients>,
): Promise<Observation> {
  const { lambda } = canary.spec;
  const { release } = state;
  const cluster = read.cluster.alias;
  const mayNeedRollback = (release !== undefined && !release.isOver) || canary.metadata.deletionTimestamp !== undefined;
  // Says why access to the checks could not be verified, if it could not.
  let unverified: string | undefined;
  const objection = await objectionToChecks(canary, read, clients).catch((error: unknown) => {
    // A rollback must not wait for CloudWatch.
    if (!mayNeedRollback) throw error;
    unverified = `The checks could not be read: ${asClause(messageOf(error))}.`;
    return undefined;
  });
  const conflictingOwner = await conflictingOwnerOf(canary, read);
  const target = lambda
    ? await observeAlias(canary, lambda, { read, clients, objection, release })
    : await observeDeployment(canary, { read, clients, objection });
  if (conflictingOwner) return { cluster, target: refusedTarget(target, conflictingOwner) };

  const now = clients.clock().getTime();
  const isUnderAnalysis = release && !release.ending && !target.refusal && stageOf(release, plan);
  if (!isUnderAnalysis || now < (release.trial?.dueAt ?? 0)) return { cluster, target };
  const source = { target, terms: releaseSettingsOf(canary.spec), read, cloudWatch: clients.cloudWatch, unverified };
  return { cluster, target, sample: await takeSample(source, release.trial, now) };
}

/** Returns why the Canary's namespace may not use one of its alarms or metrics, if there is a reason. */
async function objectionToChecks({ metadata, spec }: Canary, read: Readers, { cloudWatch }: ReadClients) {
  const { checks } = releaseSettingsOf(spec);
  const tenant = { cluster: read.cluster, namespace: metadata.namespace ?? '' };
  const alarms = await cloudWatch.read(alarmsIn(checks));
  const objections = await Promise.all(checks.map((check) => objectionTo(check, alarms, tenant, cloudWatch)));
  return objections.find(Boolean);
}

/** Looks only in the Canary's namespace, so that another namespace cannot block a release by naming the alias first. */
async function conflictingOwnerOf(canary: Canary, read: Readers): Promise<Why | undefined> {
  const all = await read.list(canaries, { namespace: canary.metadata.namespace });
  return conflictWithOlder(canary, all, ({ spec: { lambda, targetRef } }) =>
    [targetRef?.name, lambda?.functionName, lambda?.alias].join(),
  );
}
