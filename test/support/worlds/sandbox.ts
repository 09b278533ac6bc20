import { collect } from '../../../shared/collections.js';
import { pods } from '../../../shared/kube/builtins.js';
import { watch } from '../../../shared/kube/watch.js';
import { uniqueName } from '../cluster.js';

/** A running sandbox. Its controllers are real, and keep the real time. */
export class SandboxWorld {
  clients = {};
  newName = uniqueName;

  constructor(sandbox, awsConfig) {
    Object.assign(this, { sandbox, awsConfig });
  }

  send(Client, command, region) {
    const config = { ...this.awsConfig, region, forcePathStyle: true, requestChecksumCalculation: 'WHEN_REQUIRED' };
    return (this.clients[`${Client.name} ${region}`] ??= new Client(config)).send(command);
  }

  publishVersion(name, order) {
    return this.sandbox.publishVersion(name, order);
  }

  /** Calls `handle` for each pod of the place: those that it has, and those that come until it is cleared. */
  async followPods({ connection, kube, namespace }, handle) {
    async function follow() {
      const options = { content: 'metadata', signal: new AbortController().signal };
      for (;;)
        for await (const { type, object } of watch(connection, pods, options))
          if (type === 'ADDED' && object.metadata.namespace === namespace) await handle(object);
    }
    follow().catch(() => {}); // closing the place's connection ends the watch with an error
    await Promise.all((await collect(kube.list(pods, { namespace }))).map(handle));
  }
}
