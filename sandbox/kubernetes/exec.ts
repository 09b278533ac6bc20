import { appendFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { WebSocketServer } from 'ws';
import { EXEC_PROTOCOL, STATUS_CHANNEL } from '../../shared/kube/exec.js';
import { listen } from '../host/network.js';

const FAILURE = { status: 'Failure', details: { causes: [{ reason: 'ExitCode', message: '1' }] } };

/** A kubelet's exec, for backups' hooks. It runs nothing: it logs the command, and only `false` fails. Gives its port. */
export function serveExec(pair: { cert: string; key: string }, log: string): Promise<number> {
  appendFileSync(log, '');
  const server = createServer(pair, (_, response) =>
    response.writeHead(404).end('The simulated node has no containers.'),
  );
  new WebSocketServer({ server, handleProtocols: () => EXEC_PROTOCOL }).on('connection', (socket, { url = '' }) => {
    const { pathname, searchParams } = new URL(url, 'https://node');
    const [, , namespace, pod, container] = pathname.split('/');
    const command = searchParams.getAll('command');
    appendFileSync(log, `${JSON.stringify({ namespace, pod, container, command })}\n`);
    const status = JSON.stringify(command[0] === 'false' ? FAILURE : { status: 'Success' });
    socket
      .on('error', () => {})
      .send(Buffer.concat([Buffer.of(STATUS_CHANNEL), Buffer.from(status)]), () => socket.close());
  });
  return listen(server);
}
