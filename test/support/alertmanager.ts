import { createServer } from 'node:http';
import { ALERTS } from '../../events/outside.js';
import { jsonReply, listen, serving } from '../../sandbox/host/network.js';

/** Alertmanager's list of alerts, for a rig. It must be closed. */
export async function alertmanagerOf(rig) {
  const alerts = new Map();
  const server = createServer(serving(() => jsonReply([...alerts.values()])));
  rig.cluster.alertmanager = `http://127.0.0.1:${await listen(server)}`;
  async function notify() {
    rig.send({ source: ALERTS });
    await rig.drain();
  }
  return {
    fire(labels, annotations = {}) {
      const fingerprint = JSON.stringify(labels);
      rig.pass('1s');
      const startsAt = rig.clock().toISOString();
      alerts.set(fingerprint, { fingerprint, startsAt, labels, annotations, status: { state: 'active' } });
      return notify();
    },
    clear(labels) {
      alerts.delete(JSON.stringify(labels));
      return notify();
    },
    close: () => server.close().closeAllConnections(),
  };
}
