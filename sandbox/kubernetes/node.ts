import { join } from 'node:path';
import { WATCHER_NAME } from '../../functions/watcher/definition.js';
import { nodes, type Pod, pods } from '../../shared/kube/builtins.js';
import { isNotFound } from '../../shared/kube/errors.js';
import { pathOf } from '../../shared/kube/objects.js';
import type { WatchEvent } from '../../shared/kube/watch.js';
import { SYSTEM_NAMESPACE } from '../../shared/names.js';
import { LOOPBACK } from '../host/network.js';
import { ZONE, ZONE_LABEL } from './ebs-provisioner.js';
import { serveExec } from './exec.js';
import { follow } from './follow.js';
import { PodProcess, type PodProcessOptions } from './pod-process.js';
import { isDoomed, statusOf } from './pod-status.js';

const NODE_NAME = 'simulated';

/** A node without containers. It marks pods Ready, and really runs only the watcher's. */
export class SimulatedNode {
  /** By uid. */
  private readonly started = new Map<string, PodProcess | undefined>();

  constructor(private readonly options: PodProcessOptions) {}

  get hasReadyWatcher(): boolean {
    return [...this.started.values()].some((process) => process?.isReady);
  }

  async start(): Promise<void> {
    const capacity = { cpu: '64', memory: '256Gi', pods: '1000' };
    const { plane, processes } = this.options;
    const labels = { 'kubernetes.io/os': 'linux', 'kubernetes.io/hostname': NODE_NAME, [ZONE_LABEL]: ZONE };
    const kubeletEndpoint = { Port: await serveExec(plane.servingPair, processes.logOf('exec')) };
    await plane.kube.create(nodes, {
      apiVersion: nodes.apiVersion,
      kind: nodes.kind,
      metadata: { name: NODE_NAME, labels },
      status: {
        ...{ capacity, allocatable: capacity, conditions: [{ type: 'Ready', status: 'True' }] },
        addresses: [{ type: 'InternalIP', address: LOOPBACK }],
        daemonEndpoints: { kubeletEndpoint },
      },
    });
    void follow(plane, pods, (event) => this.handle(event));
  }

  private async handle({ type, object: pod }: WatchEvent<Pod>): Promise<void> {
    if (pod.spec.nodeName !== NODE_NAME) return;
    const { uid, namespace, deletionTimestamp } = pod.metadata;
    if (type === 'DELETED' || deletionTimestamp) {
      await this.started.get(uid)?.stop();
      this.started.delete(uid);
      if (type !== 'DELETED') await this.send(pod, 'DELETE', '', { gracePeriodSeconds: 0, preconditions: { uid } });
      return;
    }
    if (this.started.has(uid)) return;

    const report = (ready: boolean) => this.send(pod, 'PATCH', '/status', { status: statusOf(pod, ready) });
    const isWatcher = namespace === SYSTEM_NAMESPACE && pod.spec.serviceAccountName === WATCHER_NAME && !isDoomed(pod);
    const process = isWatcher
      ? new PodProcess(pod, { ...this.options, folder: join(this.options.folder, uid) })
      : undefined;
    if (process) void process.run(report);
    else await report(true);
    this.started.set(uid, process);
  }

  private async send({ metadata }: Pod, method: 'DELETE' | 'PATCH', subresource: string, body: object): Promise<void> {
    const headers = method === 'PATCH' ? { 'content-type': 'application/merge-patch+json' } : undefined;
    await this.options.plane.kube
      .request({ method, path: pathOf(pods, metadata) + subresource, headers, body })
      .catch((error: unknown) => {
        if (!isNotFound(error)) throw error;
      });
  }
}
