import { setTimeout as sleep } from 'node:timers/promises';
import { collect } from '../../shared/collections.js';
import { messageOf } from '../../shared/errors.js';
import { type Claim, claims, pods, type Volume, volumes } from '../../shared/kube/builtins.js';
import { ignoreExisting } from '../../shared/kube/errors.js';
import { type Emulator, textIn } from '../aws/service.js';
import type { ControlPlane } from './control-plane.js';
import { DEFAULT_CLASS, diskFor, DRIVER, isSpent, storageClasses, volumeFor, volumeNameOf } from './ebs-volumes.js';
import { follow } from './follow.js';

const REMINDED = 'sandbox.outrigger.dev/reminded';

/** The EBS CSI driver, with a default class: a claim gets a volume in EC2. Nothing is ever attached or written. */
export class EbsProvisioner {
  constructor(
    private readonly cluster: { name: string; region: string; zone: string },
    private readonly plane: ControlPlane,
    private readonly moto: Promise<Emulator>,
  ) {}

  async start(): Promise<void> {
    await this.plane.kube.create(storageClasses, DEFAULT_CLASS);
    void follow(this.plane, claims, async ({ type, object }) =>
      type === 'DELETED' ? undefined : this.provision(object),
    );
    void follow(this.plane, volumes, async ({ type, object }) => {
      if (type === 'DELETED') return;
      this.remindScheduler(object).catch((error: unknown) =>
        console.log(`Reminding the scheduler: ${messageOf(error)}`),
      );
      await this.reclaim(object);
    });
  }

  /**
   * The scheduler may retry a pod before its own cache has the bound volume, and then not again for five minutes
   * (kubernetes/kubernetes#93552). A change of any volume makes it retry.
   */
  private async remindScheduler({ metadata, spec, status }: Volume): Promise<void> {
    if (status?.phase !== 'Bound' || metadata.annotations?.[REMINDED]) return;
    await sleep(3000);
    const { kube } = this.plane;
    const waiting = await collect(
      kube.list(pods, { namespace: spec.claimRef?.namespace, fieldSelector: 'spec.nodeName=' }),
    );
    const claimed = waiting
      .flatMap((pod) => pod.spec.volumes ?? [])
      .map((each) => each.persistentVolumeClaim?.claimName);
    if (!claimed.includes(spec.claimRef?.name)) return;
    console.log(`A pod still waits for the volume ${metadata.name}.`);
    await kube.patch(volumes, metadata, { metadata: { annotations: { [REMINDED]: 'true' } } });
  }

  private async provision(claim: Claim): Promise<void> {
    const { kube } = this.plane;
    const { metadata, spec } = claim;
    if (spec.volumeName || metadata.annotations?.['volume.kubernetes.io/storage-provisioner'] !== DRIVER) return;
    const storageClass = await kube.get(storageClasses, { name: spec.storageClassName ?? '' });
    if (!storageClass || (await kube.get(volumes, { name: volumeNameOf(claim) }))) return;

    const answer = await this.ec2({
      Action: 'CreateVolume',
      ...diskFor(claim, storageClass, this.cluster.zone),
      'TagSpecification.1.ResourceType': 'volume',
      'TagSpecification.1.Tag.1.Key': 'KubernetesCluster',
      'TagSpecification.1.Tag.1.Value': this.cluster.name,
    });
    const volume = volumeFor(claim, storageClass, this.cluster.zone, textIn(answer, 'volumeId'));
    await kube.create(volumes, volume).catch(ignoreExisting);
  }

  private async reclaim(volume: Volume): Promise<void> {
    const { name, uid } = volume.metadata;
    if (!isSpent(volume)) return;
    await this.ec2({ Action: 'DeleteVolume', VolumeId: volume.spec.csi?.volumeHandle ?? '' });
    await this.plane.kube.delete(volumes, { name, uid });
  }

  private async ec2(input: Record<string, string>): Promise<string> {
    return (await this.moto).query('ec2', input, this.cluster.region);
  }
}
