import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { pathOf } from '../../../shared/kube/objects.js';

const endpointSlices = { apiVersion: 'discovery.k8s.io/v1', plural: 'endpointslices', namespaced: true };

/** Those that kube-proxy and CoreDNS would use. */
export async function endpointsOf(kube, namespace, service) {
  const query = { labelSelector: `kubernetes.io/service-name=${service}` };
  const { items } = await kube.request({ method: 'GET', path: pathOf(endpointSlices, { namespace }), query });
  return items.flatMap(({ endpoints }) => endpoints ?? []).filter(({ conditions }) => conditions.ready);
}

/** The part of a cluster's DNS that names the pods of headless Services. Gives its socket. */
export async function startDns(kube, address) {
  const socket = createSocket('udp4', async (query, client) => {
    const labels = [];
    let end = 12;
    for (; query[end] > 0; end += query[end] + 1) labels.push(query.toString('ascii', end + 1, end + 1 + query[end]));
    const [host, service, namespace, ...rest] = labels;
    const endpoints =
      rest.join('.') === 'svc.cluster.local' ? await endpointsOf(kube, namespace, service).catch(() => []) : [];
    const found = endpoints.find(({ hostname }) => hostname === host)?.addresses[0];
    const record =
      found && query[end + 2] === 1 ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 1, 0, 4, ...found.split('.').map(Number)] : [];
    const header = [query[0], query[1], 0x85, found ? 0x80 : 0x83, 0, 1, 0, record.length > 0 ? 1 : 0, 0, 0, 0, 0];
    socket.send(Buffer.from([...header, ...query.subarray(12, end + 5), ...record]), client.port, client.address);
  });
  await once(socket.bind(53, address), 'listening');
  return socket.unref();
}
