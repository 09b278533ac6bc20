import { Agent, get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { backendsOf } from '../../support/web.js';

const endpointSlices = {
  apiVersion: 'discovery.k8s.io/v1',
  kind: 'EndpointSlice',
  plural: 'endpointslices',
  namespaced: true,
};
/** As with a real proxy, its picture of the cluster is always a little old. */
const LAG = 700;

async function routesIn(place, router) {
  const backends = await backendsOf(place, router);
  const addresses = {};
  for await (const { metadata, endpoints } of place.kube.list(endpointSlices, { namespace: place.namespace })) {
    const ready = (endpoints ?? []).filter(({ conditions }) => conditions.ready).map((each) => each.addresses[0]);
    (addresses[metadata.labels['kubernetes.io/service-name']] ??= []).push(...ready);
  }
  return backends.flatMap(({ name, weight }) => Array(weight).fill(addresses[name] ?? []));
}

/** There is no Gateway and no kube-proxy here. This one sends 50 requests a second, and never tries one again. */
export async function startGateway(place, router) {
  const agent = new Agent();
  const answers = {};
  const note = (answer) => (answers[answer] = (answers[answer] ?? 0) + 1);
  let routes = await routesIn(place, router);
  let [isRunning, sent] = [true, 0];

  const following = (async () => {
    while (isRunning) [routes] = await Promise.all([routesIn(place, router), sleep(LAG)]);
  })();
  const sending = setInterval(() => {
    const hosts = routes[(++sent * 37) % routes.length];
    const host = hosts[Math.floor(Math.random() * hosts.length)];
    if (!host) return note('no endpoint');
    get({ host, port: 80, agent, signal: AbortSignal.timeout(5000) }, (response) =>
      note(`${response.resume().statusCode} from ${response.headers.version}`),
    ).on('error', ({ code }) => note(code));
  }, 20);

  /** Gives how often each answer came. */
  return async () => {
    clearInterval(sending);
    isRunning = false;
    await following;
    while (Object.values(answers).reduce((a, b) => a + b, 0) < sent) await sleep(100);
    return answers;
  };
}
