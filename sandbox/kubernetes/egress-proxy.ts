import { writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { type Duplex, pipeline } from 'node:stream';
import { loopbackPair } from '../host/loopback-pair.js';
import { listen, LOOPBACK } from '../host/network.js';

/**
 * The API server's kinds of outgoing traffic, other than to etcd. "cluster" goes to nodes, pods and Services, which
 * includes APIServices and the webhooks that name a Service. "controlplane" goes to the webhooks that name a URL.
 */
const EGRESS_TYPES = ['cluster', 'controlplane'];

/** Connects the client to a port of 127.0.0.1. Any other destination is refused without a DNS lookup. */
function tunnel(destination: string, client: Duplex): void {
  client.on('error', () => {});
  const refuse = (reason: string) => void client.end(`HTTP/1.1 502 ${reason}\r\n\r\n`);
  const port = Number(/^(?:127\.0\.0\.1|localhost):(\d+)$/.exec(destination)?.[1]);
  if (!(port > 0 && port < 2 ** 16)) return refuse(`The sandbox connects only to ${LOOPBACK}`);

  const onFailure = ({ message }: Error) => refuse(message);
  const server = connect({ host: LOOPBACK, port, noDelay: true }).once('error', onFailure);
  server.once('connect', () => {
    server.off('error', onFailure);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(client, server, client, () => client.destroy());
  });
}

/**
 * Starts an HTTP CONNECT proxy that keeps an API server's outgoing connections on loopback. Without it, a request to
 * a pod's proxy subresource would make the API server dial the pod's address on the machine's real network.
 *
 * Returns the file to pass as --egress-selector-config-file.
 */
export async function startEgressProxy(folder: string): Promise<string> {
  function write(name: string, content: string): string {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  }

  // The API server requires TLS over TCP. A Unix socket would need none, but the folder's path may be too long for one.
  const pair = loopbackPair();
  const server = createServer(pair).on('connect', ({ url = '' }, client) => tunnel(url, client));
  // The proxy must not keep its process alive after the API server has stopped.
  server.unref().on('connection', (socket) => void (socket as Socket).unref());
  const port = await listen(server);

  const [certificate, key] = [write('egress.crt', pair.cert), write('egress.key', pair.key)];
  const tlsConfig = { caBundle: certificate, clientCert: certificate, clientKey: key };
  const transport = { tcp: { url: `https://${LOOPBACK}:${port}`, tlsConfig } };
  const configuration = {
    apiVersion: 'apiserver.k8s.io/v1beta1',
    kind: 'EgressSelectorConfiguration',
    egressSelections: EGRESS_TYPES.map((name) => ({ name, connection: { proxyProtocol: 'HTTPConnect', transport } })),
  };
  return write('egress.json', JSON.stringify(configuration));
}
