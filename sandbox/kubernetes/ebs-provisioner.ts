import { setTimeout as sleep } from 'node:timers/promises';
import { collect } from '../../shared/collections.js';
import { messageOf } from '../../shared/errors.js';
import { type Claim, claims, pods, type Volume, volumes } from '../../shared/kube/builtins.js';
import { ignoreExisting } from '../../shared/kube/errors.js';
import type { KubeObject, ResourceType } from '../../shared/kube/objects.js';
import { type Emulator, textIn } from '../aws/service.js';
import type { ControlPlane } from './control-plane.js';
import { follow } from './follow.js';

export const ZONE_LABEL = 'topology.kubernetes.io/zone';
const DRIVER = 'ebs.csi.aws.com';
const REMINDED = 'sandbox.outrigger.dev/reminded';

const storageClasses: ResourceType<
  KubeObject & { provisioner: string; reclaimPolicy: string; parameters?: Record<string, string> }
> = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  plural: 'storageclasses',
  namespaced: false,
};

/** The EBS CSI driver, with a default class: a claim gets a volume in EC2. Nothing is ever attached or written. */
export class EbsProvisioner {
  constructor(
    private readonly cluster: { name: string; region: string; zone: string },
    private readonly plane: ControlPlane,
    private readonly moto: Promise<Emulator>,
  ) {}

  async start(): Promise<void> {
    const { apiVersion, kind } = storageClasses;
    const metadata = { name: 'gp3', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } };
    await this.plane.kube.create(storageClasses, {
      apiVersion,
      kind,
      metadata,
      provisioner: DRIVER,
      parameters: { type: 'gp3' },
    });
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

  private async provision({ metadata: { namespace, name, uid, annotations }, spec }: Claim): Promise<void> {
    const { kube } = this.plane;
    const volumeName = `pvc-${uid}`;
    if (spec.volumeName || annotations?.['volume.kubernetes.io/storage-provisioner'] !== DRIVER) return;
    const storageClass = await kube.get(storageClasses, { name: spec.storageClassName ?? '' });
    if (!storageClass || (await kube.get(volumes, { name: volumeName }))) return;

    const { type = 'gp3', iops, throughput, encrypted } = storageClass.parameters ?? {};
    const storage = spec.resources?.requests?.storage ?? '1Gi';
    const answer = await this.ec2({
      ...{
        Action: 'CreateVolume',
        AvailabilityZone: this.cluster.zone,
        VolumeType: type,
        Size: /^(\d+)Gi?$/.exec(storage)?.[1] ?? '1',
      },
      ...(iops && { Iops: iops }),
      ...(throughput && { Throughput: throughput }),
      ...(encrypted && { Encrypted: encrypted }),
      'TagSpecification.1.ResourceType': 'volume',
      'TagSpecification.1.Tag.1.Key': 'KubernetesCluster',
      'TagSpecification.1.Tag.1.Value': this.cluster.name,
    });
    const volume = {
      ...{ apiVersion: volumes.apiVersion, kind: volumes.kind },
      metadata: { name: volumeName, annotations: { 'pv.kubernetes.io/provisioned-by': DRIVER } },
      spec: {
        ...{
          capacity: { storage },
          accessModes: spec.accessModes,
          volumeMode: spec.volumeMode,
          storageClassName: spec.storageClassName,
        },
        persistentVolumeReclaimPolicy: storageClass.reclaimPolicy,
        claimRef: { namespace, name, uid },
        csi: { driver: DRIVER, volumeHandle: textIn(answer, 'volumeId') },
        nodeAffinity: {
          required: {
            nodeSelectorTerms: [
              { matchExpressions: [{ key: ZONE_LABEL, operator: 'In', values: [this.cluster.zone] }] },
            ],
          },
        },
      },
    };
    await kube.create(volumes, volume).catch(ignoreExisting);
  }

  private async reclaim({ metadata: { name, uid, deletionTimestamp }, spec, status }: Volume): Promise<void> {
    const isSpent =
      status?.phase === 'Released' && spec.persistentVolumeReclaimPolicy === 'Delete' && !deletionTimestamp;
    if (!isSpent || spec.csi?.driver !== DRIVER) return;
    await this.ec2({ Action: 'DeleteVolume', VolumeId: spec.csi.volumeHandle });
    await this.plane.kube.delete(volumes, { name, uid });
  }

  private async ec2(input: Record<string, string>): Promise<string> {
    return (await this.moto).query('ec2', input, this.cluster.region);
  }
}
