import { unique } from '../../../shared/collections.js';
import { configMaps, deployments, type Pod, pods, services } from '../../../shared/kube/builtins.js';
import { controllerOf, type KubeObject, type ResourceType } from '../../../shared/kube/objects.js';
import { labelSelectorOf, selects } from '../../../shared/kube/selectors.js';
import type { Readers, Why } from '../../../shared/sdk/core.js';
import { isUnderCanary, restartIdOf } from '../../../shared/workloads/canary-hold.js';
import { configOf, templateDiff } from '../../../shared/workloads/revision.js';
import type { Workload } from '../../../shared/workloads/types.js';
import { hasEnded, replicaSets } from '../../../shared/workloads/workload.js';
import type { MetricsSource } from '../analysis/metrics.js';
import { prometheusMetrics } from '../analysis/sources.js';
import type { ReadClients } from '../clients.js';
import type { Canary } from '../kind.js';
import { releaseSettingsOf } from '../release-settings.js';
import type { Target } from '../target.js';
import { checkDeployment, isRolling } from './hold.js';
import { type LiveDeployment, readyIn, replicasIn, type Router, weightIn } from './live-deployment.js';
import { nextMove } from './moves.js';
import { CANARY_OF_KEY, labelValueFor, replicaSetName, STABLE_SERVICE_LABEL } from './names.js';
import { healthOf } from './pods.js';
import { blueprintOf, isReleased, restartOf, versionsOf, withoutHash } from './revisions.js';
import { observeHttpRoute } from './routers/http-route.js';
import { observeIngress } from './routers/ingress.js';
import { ownServicesAmong } from './services.js';

interface Context {
  read: Readers;
  clients: ReadClients;
  objection?: Why;
}

/** Of the Deployment's ReplicaSets, the one that its controller scales. */
const stableAmong = (owned: Workload[]): Workload | undefined =>
  owned
    .toSorted((a, b) => (b.metadata.creationTimestamp ?? '').localeCompare(a.metadata.creationTimestamp ?? ''))
    .find(({ spec }) => spec.replicas || owned.every((each) => !each.spec.replicas));

async function observeLiveDeployment(namespace: string, name: string, read: Readers) {
  const ofCanary = { namespace, labelSelector: `${CANARY_OF_KEY}=${labelValueFor(name)}` };
  const isPresent = ({ metadata }: KubeObject) => !metadata.deletionTimestamp;
  const isCreatedByCanary = ({ metadata }: KubeObject) => metadata.labels?.[CANARY_OF_KEY] === labelValueFor(name);
  const isLive = (pod: Pod) => isPresent(pod) && !hasEnded(pod);
  const found = await read.get(deployments as ResourceType<Workload>, { namespace, name });
  const deployment = found && isPresent(found) ? found : undefined;
  // The canary's pods have the Deployment's labels too.
  const selected = deployment && { namespace, labelSelector: labelSelectorOf(deployment.spec.selector) };
  const [selectedSets, canarySets, ownPods, allServices, copies] = await Promise.all([
    selected ? read.list(replicaSets, selected, isPresent) : [],
    read.list(replicaSets, ofCanary, isPresent),
    selected ? read.list(pods, selected, isLive) : [],
    read.list(services, { namespace }),
    read.list(configMaps, ofCanary),
  ]);
  const owned = selectedSets.filter((each) => deployment && controllerOf(each)?.uid === deployment.metadata.uid);
  const canarySet = canarySets.find((each) => !controllerOf(each));
  // Once the old ReplicaSets are gone, no rollback is possible and the canary counts as the stable one.
  const stable = stableAmong(owned) ?? (deployment && canarySet);

  const isOwnPod = ({ metadata }: KubeObject) => deployment && selects(deployment.spec.selector, metadata.labels ?? {});
  const canaryServices = allServices.filter(isCreatedByCanary);
  const userServices = allServices.filter((each) => !isCreatedByCanary(each));
  const isOther = (pod: Pod) => isLive(pod) && !isOwnPod(pod);
  const live: LiveDeployment = {
    name,
    deployment,
    owned,
    stable,
    canaryServices,
    canary: canarySet === stable ? undefined : canarySet,
    // Without the Deployment it is unknown which copies are in use. They are garbage collected with it.
    copies: deployment ? copies : [],
    config: deployment ? (await configOf(deployment, (type, at) => read.get(type, at))).filter(isReleased) : [],
    pods: ownPods,
    services: await ownServicesAmong(userServices, { name, stable: stable ?? deployment, isOther }, read),
  };
  return { live, theirs: userServices };
}

function observeRouter(
  { metadata, spec }: Canary,
  live: LiveDeployment,
  context: Context,
): Promise<Router> | undefined {
  const { httpRoute, ingress } = spec.traffic ?? {};
  const backends = unique([
    ...live.services.map((service) => service.metadata.name),
    ...live.canaryServices.flatMap((canaryService) => canaryService.metadata.labels?.[STABLE_SERVICE_LABEL] ?? []),
  ]);
  const routerContext = { ...context, live, backends, namespace: metadata.namespace ?? '' };
  return httpRoute
    ? observeHttpRoute(httpRoute.name, routerContext)
    : ingress && observeIngress(ingress.name, routerContext);
}

function metricsSourceOf(
  { metadata, spec }: Canary,
  live: LiveDeployment,
  canaryName: string,
  read: Readers,
): MetricsSource | undefined {
  const { histogram } = spec.analysis ?? {};
  if (live.router?.meter && !histogram) return live.router.meter;
  if (!read.cluster.prometheus) return undefined;
  return prometheusMetrics(read, { namespace: metadata.namespace ?? '', histogram }, (side) =>
    side === 'canary' ? canaryName : (live.stable?.metadata.name ?? ''),
  );
}

const NO_METRICS: Why = {
  reason: 'NoMetrics',
  message:
    "The builtin checks need the cluster's setting prometheus, or an ALB. Ask the platform team for that, or set analysis.minRequests to 0 and give checks of your own.",
};

export async function observeDeployment(canary: Canary, context: Context): Promise<Target> {
  const { read, objection } = context;
  const { metadata, spec } = canary;
  const [namespace, name] = [metadata.namespace ?? '', spec.targetRef?.name ?? ''];
  const { live, theirs: userServices } = await observeLiveDeployment(namespace, name, read);
  live.router = await observeRouter(canary, live, context);
  const { deployment, stable, config, router } = live;

  const canaryName = replicaSetName(name, deployment ? blueprintOf(deployment, stable, config).hash : '');
  const meter = metricsSourceOf(canary, live, canaryName, read);
  const unmeasured = !meter && releaseSettingsOf(spec).builtins.length > 0 ? NO_METRICS : undefined;
  const refusal = deployment
    ? (checkDeployment(live, deployment, userServices) ?? router?.refusal ?? objection ?? unmeasured)
    : { reason: 'TargetNotFound', message: `There is no Deployment ${name}. Create it, or correct the name.` };
  const limits = { refusal, isDryRun: Boolean(spec.guardrails?.dryRun || read.cluster.guardrails?.dryRun) };
  return {
    title: `Deployment ${name}`,
    refusal,
    meter,
    canaryName,
    changes:
      deployment &&
      stable &&
      (() => templateDiff(withoutHash(stable.spec.template), blueprintOf(deployment, stable, config).template)),
    weight: weightIn(live),
    pods: healthOf(live),
    ...(deployment && !isRolling(live) && versionsOf(deployment, stable, config)),
    restart: deployment && {
      id: restartIdOf(deployment.spec.template),
      isDue: stable !== undefined && restartOf(deployment, stable, config) !== undefined,
    },
    holds:
      deployment && isUnderCanary(deployment)
        ? [`Deployment ${name} is paused, so that it changes only by canary.`]
        : [],
    isDown: stable && replicasIn(live) > 0 && readyIn(stable, live) === 0,
    ref: { kind: deployments.kind, namespace, name, uid: deployment?.metadata.uid ?? '' },
    moveTo: (aim, isSettled) => nextMove(live, limits, aim, isSettled),
  };
}
