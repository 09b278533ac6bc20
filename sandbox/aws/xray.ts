import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { appendFileSync, openSync } from 'node:fs';
import { LOOPBACK } from '../host/network.js';

/** X-Ray's daemon: appends each trace segment to a file. Gives its address. */
export async function collectTraces(file: string): Promise<string> {
  const descriptor = openSync(file, 'a');
  const socket = createSocket('udp4').on('message', (datagram) => {
    const segment = datagram.subarray(datagram.indexOf('\n') + 1); // after the protocol's header line
    appendFileSync(descriptor, `${segment.toString()}\n`);
  });
  await once(socket.bind(0, LOOPBACK), 'listening');
  return `${LOOPBACK}:${socket.address().port}`;
}
