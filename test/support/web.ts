import { httpRoutes } from '../../functions/canaries/deployment/routers/types.js';
import { isReady } from '../../shared/workloads/workload.js';
import { eventually } from './eventually.js';
import { installKind } from './syncs.js';

const toWeb = { service: { name: 'web', port: { number: 80 } } };

export const ROUTES = {
  httpRoute: {
    kind: 'HTTPRoute',
    spec: { parentRefs: [{ name: 'gateway' }], rules: [{ backendRefs: [{ name: 'web', port: 80, weight: 1 }] }] },
  },
  ingress: {
    kind: 'Ingress',
    spec: { rules: [{ http: { paths: [{ path: '/', pathType: 'Prefix', backend: toWeb }] } }] },
  },
};

/** The Deployment web with its Service, and the route of that name if there is a router. Gives a Canary's spec. */
export async function createWeb(place, router, { replicas = 4, ...workload } = {}) {
  await place.workload('web', { pod: { volumes: [] }, spec: { replicas }, ...workload });
  await place.create('Service', 'web', { spec: { selector: { app: 'web' }, ports: [{ port: 80 }] } });
  if (router === 'httpRoute') await installKind(place, httpRoutes);
  if (router) await place.create(ROUTES[router].kind, 'web', { spec: ROUTES[router].spec });
  return { targetRef: { kind: 'Deployment', name: 'web' }, ...(router && { traffic: { [router]: { name: 'web' } } }) };
}

export const setImage = (place, image) => place.setContainer('Deployment', 'web', { image });

export const livePods = async (place) =>
  (await place.list('Pod')).filter(({ metadata }) => !metadata.deletionTimestamp);

/** The weight of each Service, as a router would read it. */
export async function backendsOf(place, router) {
  const route = router && (await place.get(ROUTES[router].kind, 'web'));
  if (router === 'httpRoute') {
    const { backendRefs } = route.spec.rules[0];
    if (backendRefs.some(({ weight }) => weight > 999)) throw new Error('An ALB takes no weight above 999.');
    return backendRefs;
  }
  if (route?.spec.rules[0].http.paths[0].backend.service.port.name !== 'use-annotation')
    return [{ name: 'web', weight: 1 }];
  const action = JSON.parse(route.metadata.annotations['alb.ingress.kubernetes.io/actions.web']);
  return action.forwardConfig.targetGroups.map(({ serviceName, weight }) => ({ name: serviceName, weight }));
}

/** Where requests would go, in percent, by what `label` calls each pod. Those with nowhere to go are "lost". */
export async function trafficIn(place, router, label = (pod) => pod.spec.containers[0].image) {
  const [backends, services, pods] = await Promise.all([
    backendsOf(place, router),
    place.list('Service'),
    livePods(place),
  ]);
  const total = backends.reduce((sum, { weight }) => sum + weight, 0);
  const shares = {};
  for (const { name, weight } of backends.filter((each) => each.weight > 0)) {
    const selector = services.find(({ metadata }) => metadata.name === name)?.spec.selector ?? { none: 'none' };
    const selected = pods.filter(
      (pod) => isReady(pod) && Object.entries(selector).every(([key, value]) => pod.metadata.labels[key] === value),
    );
    const ends = selected.length > 0 ? selected.map(label) : ['lost'];
    for (const end of ends) shares[end] = (shares[end] ?? 0) + (100 * weight) / total / ends.length;
  }
  return Object.fromEntries(Object.entries(shares).map(([end, share]) => [end, Math.round(share)]));
}

/** Real controllers give no sign that they have finished, so their statuses are compared. */
export const controllersRest = (place) =>
  place.state.controllers?.settle() ??
  eventually(async () => {
    const [sets, pods, [web]] = await Promise.all(['ReplicaSet', 'Pod', 'Deployment'].map((kind) => place.list(kind)));
    const count = (of) => sets.reduce((sum, set) => sum + (of(set) ?? 0), 0);
    const isObserved = ({ metadata, status }) => status.observedGeneration === metadata.generation;
    expect([...sets, ...(web ? [web] : [])].every(isObserved)).toBe(true);
    expect(pods.filter(({ status }) => !status.conditions)).toEqual([]);
    expect([count(({ status }) => status.replicas), count(({ spec }) => spec.replicas)]).toEqual([
      pods.length,
      pods.length,
    ]);
    expect(count(({ status }) => status.availableReplicas)).toBe(pods.filter(isReady).length);
    expect(pods.filter(({ spec, status }) => spec.nodeName && !status.containerStatuses)).toEqual([]);
  });

/** All that a release adds, and must take away again. */
export async function tracesIn(place, router) {
  const [services, sets, route] = await Promise.all([
    place.list('Service'),
    place.list('ReplicaSet'),
    router && place.get(ROUTES[router].kind, 'web'),
  ]);
  return {
    services: services.map(({ metadata, spec }) => [metadata.name, spec.selector, metadata.annotations]),
    replicaSets: sets.map(({ metadata }) => metadata.ownerReferences[0].controller),
    route: route && [route.spec, route.metadata.annotations],
  };
}

export const noTraces = (router) => ({
  services: [['web', { app: 'web' }, undefined]],
  replicaSets: [true],
  route: router && [ROUTES[router].spec, undefined],
});
