import type { ChildProcess } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Container, V1Volume } from '@kubernetes/client-node';
import { messageOf } from '../../shared/errors.js';
import { configMaps, type Pod, serviceAccounts } from '../../shared/kube/builtins.js';
import { pathOf } from '../../shared/kube/objects.js';
import { freePort, LOOPBACK } from '../host/network.js';
import { end, hasEnded, type Processes } from '../host/processes.js';
import type { ControlPlane } from './control-plane.js';

export interface PodProcessOptions {
  plane: ControlPlane;
  processes: Processes;
  folder: string;
  logName: string;
}

const TOKEN_SECONDS = 30 * 24 * 3600;

/** Runs a pod's Node container as a process, from its spec: mounts become folders, and its port a free one. */
export class PodProcess {
  isReady = false;
  private child?: ChildProcess;
  private port = 0;
  private stopped = false;
  private readonly container: V1Container;

  constructor(
    private readonly pod: Pod,
    private readonly options: PodProcessOptions,
  ) {
    this.container = pod.spec.containers[0] ?? { name: '' };
  }

  /** Keeps it running, and reports each change of its readiness, until it is stopped. */
  async run(report: (ready: boolean) => Promise<void>): Promise<void> {
    let reported: boolean | undefined;
    while (!this.stopped) {
      try {
        if (!this.child || hasEnded(this.child)) await this.start();
        const ready = await this.probe();
        if (ready !== reported) await report(ready);
        this.isReady = reported = ready;
      } catch (error) {
        console.log(`Pod ${this.pod.metadata.name}: ${messageOf(error)}`);
      }
      await sleep(reported ? 2000 : 200);
    }
  }

  async stop(): Promise<void> {
    this.stopped = true;
    if (this.child) await end(this.child, 'SIGTERM');
  }

  private async start(): Promise<void> {
    const { plane, processes, logName } = this.options;
    for (const volume of this.pod.spec.volumes ?? []) await this.fill(volume);
    this.port = await freePort();

    const variables = (this.container.env ?? []).map(({ name, value = '', valueFrom }) => {
      // The process listens on loopback, because the address in the pod's status is not one of this machine's.
      const isPodIp = valueFrom?.fieldRef?.fieldPath === 'status.podIP';
      return [name, isPodIp ? LOOPBACK : this.localized(value)] as const;
    });
    const apiServer = { KUBERNETES_SERVICE_HOST: LOOPBACK, KUBERNETES_SERVICE_PORT: new URL(plane.access.server).port };
    const args = (this.container.command ?? []).slice(1).map((arg) => this.localized(arg));
    if (this.stopped) return;
    this.child = processes.start(logName, [process.execPath, '--no-warnings', ...args], {
      env: { ...apiServer, ...Object.fromEntries(variables) },
    });
  }

  private localized(value: string): string {
    if (value === String(this.container.ports?.[0]?.containerPort)) return String(this.port);
    const mount = this.container.volumeMounts?.find(({ mountPath }) => `${value}/`.startsWith(`${mountPath}/`));
    return mount ? join(this.options.folder, mount.name, value.slice(mount.mountPath.length)) : value;
  }

  private async fill({ name, configMap, projected }: V1Volume): Promise<void> {
    const { kube } = this.options.plane;
    const { namespace } = this.pod.metadata;
    const folder = join(this.options.folder, name);
    await mkdir(folder, { recursive: true });

    for (const source of projected?.sources ?? [{ configMap, serviceAccountToken: undefined }]) {
      if (source.configMap) {
        const found = await kube.get(configMaps, { namespace, name: source.configMap.name ?? '' });
        if (!found) throw new Error(`ConfigMap ${source.configMap.name} does not exist yet.`);
        for (const [file, text] of Object.entries(found.data ?? {})) await writeFile(join(folder, file), text);
        for (const [file, bytes] of Object.entries(found.binaryData ?? {}))
          await writeFile(join(folder, file), bytes, 'base64');
      }
      if (source.serviceAccountToken) {
        const { audience, path } = source.serviceAccountToken;
        const { status } = await kube.request<{ status: { token: string } }>({
          method: 'POST',
          path: `${pathOf(serviceAccounts, { namespace, name: this.pod.spec.serviceAccountName })}/token`,
          body: { spec: { audiences: audience ? [audience] : [], expirationSeconds: TOKEN_SECONDS } },
        });
        await writeFile(join(folder, path), status.token);
      }
    }
  }

  private probe(): Promise<boolean> {
    const url = `http://${LOOPBACK}:${this.port}${this.container.readinessProbe?.httpGet?.path}`;
    return fetch(url, { signal: AbortSignal.timeout(5000) }).then(
      async (response) => (await response.text(), response.ok),
      () => false,
    );
  }
}
