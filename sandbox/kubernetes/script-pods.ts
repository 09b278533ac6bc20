import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { collect } from '../../shared/collections.js';
import { messageOf } from '../../shared/errors.js';
import { claims, networkPolicies, type Pod, pods, volumes } from '../../shared/kube/builtins.js';
import { selects } from '../../shared/kube/selectors.js';
import { VERIFY_LABEL } from '../../shared/names.js';
import { endOf, isDoomed, statusOf } from '../../shared/testing/controllers/pod-status.js';
import type { VolumeContents } from '../aws/volume-contents.js';
import { LOOPBACK } from '../host/network.js';
import type { PodProcessOptions } from './pod-process.js';

/** The pods of `outrigger verify` whose result depends on what their script finds. */
export const isScriptPod = (pod: Pod): boolean =>
  pod.metadata.labels?.[VERIFY_LABEL] !== undefined &&
  !isDoomed(pod) &&
  (pod.spec.restartPolicy === 'Never' || pod.spec.containers[0]?.readinessProbe?.exec !== undefined);

/** Nothing can listen on it. */
const NO_PORT = '0';

/** Runs their scripts as processes. A volume is a folder with one file, and the network is the API server's port. */
export class ScriptPods {
  enforcesPolicies = true;

  constructor(
    private readonly options: PodProcessOptions,
    private readonly contents: VolumeContents,
    private readonly report: (pod: Pod, status: object) => Promise<void>,
  ) {}

  start(pod: Pod): void {
    const running = pod.spec.restartPolicy === 'Never' ? this.runOnce(pod) : this.keepProbing(pod);
    running.catch((error: unknown) => console.log(`Pod ${pod.metadata.name}: ${messageOf(error)}`));
  }

  private async runOnce(pod: Pod): Promise<void> {
    const { command, env = [], volumeMounts: [mount] = [] } = pod.spec.containers[0] ?? {};
    const [folder, volumeId] = [join(this.options.folder, pod.metadata.uid), await this.volumeOf(pod)];
    const file = join(folder, 'content');
    mkdirSync(folder, { recursive: true });
    if (this.contents.read(volumeId)) writeFileSync(file, this.contents.read(volumeId));
    const variables = env.map(
      ({ name, value = '' }) => [name, mount ? value.replace(mount.mountPath, folder) : value] as const,
    );
    const hasSucceeded = await this.succeeds(command, Object.fromEntries(variables));
    if (existsSync(file)) this.contents.write(volumeId, readFileSync(file, 'utf8'));
    rmSync(folder, { recursive: true });
    await this.report(pod, endOf(pod, new Date(), !hasSucceeded));
  }

  private async keepProbing({ metadata }: Pod): Promise<void> {
    const { kube, access } = this.options.plane;
    let reported: boolean | undefined;
    for (; ; await sleep(1000)) {
      const pod = await kube.get(pods, metadata);
      if (pod?.metadata.uid !== metadata.uid || pod.metadata.deletionTimestamp) return;
      const port = (await this.isCutOff(pod)) ? NO_PORT : new URL(access.server).port;
      const env = { KUBERNETES_SERVICE_HOST: LOOPBACK, KUBERNETES_SERVICE_PORT: port };
      const isReady = await this.succeeds(pod.spec.containers[0]?.readinessProbe?.exec?.command, env);
      if (isReady !== reported) await this.report(pod, statusOf(pod, isReady));
      reported = isReady;
    }
  }

  /** Any egress rule counts as one that allows the API server. */
  private async isCutOff({ metadata: { namespace, labels = {} } }: Pod): Promise<boolean> {
    const all = await collect(this.options.plane.kube.list(networkPolicies, { namespace }));
    const own = all.filter(
      ({ spec }) => spec.policyTypes?.includes('Egress') && selects(spec.podSelector ?? {}, labels),
    );
    return this.enforcesPolicies && own.length > 0 && own.every(({ spec }) => !spec.egress?.length);
  }

  private async volumeOf({ metadata: { namespace }, spec }: Pod): Promise<string> {
    const { kube } = this.options.plane;
    const claim = await kube.get(claims, {
      namespace,
      name: spec.volumes?.[0]?.persistentVolumeClaim?.claimName ?? '',
    });
    return (await kube.get(volumes, { name: claim?.spec.volumeName ?? '' }))?.spec.csi?.volumeHandle ?? '';
  }

  private async succeeds(command: string[] = [], env: Record<string, string>): Promise<boolean> {
    const child = this.options.processes.start('verify-pods', [process.execPath, ...command.slice(1)], { env });
    return (await once(child, 'exit'))[0] === 0;
  }
}
