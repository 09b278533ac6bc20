import type { Snapshot } from '../../../shared/backups/manifest.js';
import { digestOf } from '../../../shared/digest.js';
import { claims, type Volume, volumes } from '../../../shared/kube/builtins.js';
import { ignoreExisting } from '../../../shared/kube/errors.js';
import type { ObjectName } from '../../../shared/kube/objects.js';
import { OWNER_TAG } from '../../../shared/ownership.js';
import { DRILL_LABEL, SNAPSHOT_ANNOTATION, TAGS } from '../names.js';
import type { VolumeDetails } from '../snapshots/ebs.js';
import { without } from './clean.js';
import type { Job } from './job.js';
import type { ObjectResult } from './report.js';
import { RetainedVolumes } from './retained-volumes.js';
import { RetryableError } from './retries.js';
import type { AnyObject, Item, Wanted } from './shapes.js';
import { volumeLike } from './volumes.js';

const CLUSTER_TAGS = ['KubernetesCluster', 'ebs.csi.aws.com/cluster-name', 'eks:eks-cluster-name'];
const ACCEPT = 'restorePVs: false accepts that';

const classOf = ({ spec }: Wanted) => spec?.storageClassName as string | undefined;

/** Gives claims their data. */
export class Claims {
  private originals?: Promise<Map<string, Volume>>;

  private readonly retained: RetainedVolumes;

  constructor(private readonly job: Job) {
    this.retained = new RetainedVolumes(job);
  }

  /** What became of a claim, given what became of it as an object. */
  resultFor(original: AnyObject, objectResult: ObjectResult, actual?: Wanted): ObjectResult {
    if (objectResult.result === 'fail' || !this.hadData(original)) return objectResult;
    if (!this.snapshotOf(original)) {
      const remark = 'the backup has no snapshot of it, so its data is not restored';
      const retained = 'It has its retained volume again, as that is now';
      const isReattached = objectResult.result === 'create' && actual?.spec?.volumeName !== undefined;
      if (this.isWaived(original))
        return { ...objectResult, remark: objectResult.remark ?? (isReattached ? `${remark}. ${retained}` : remark) };
      const instead = objectResult.result === 'create' ? retained : ACCEPT;
      return { result: 'fail', remark: `${remark}. ${instead}` };
    }
    const isForeign = actual && actual.spec?.volumeName !== this.volumeNameOf(actual.metadata);
    return isForeign
      ? {
          result: 'fail',
          remark: 'it exists, so its data is not restored. Delete it first, or restore into another namespace',
        }
      : objectResult;
  }

  /** Throws if it would be made without its data. */
  async check({ original, wanted }: Item): Promise<void> {
    if (!this.hadData(original)) return;
    const snapshot = this.snapshotOf(original);
    if (snapshot && !(await this.job.drivers.volume.has(snapshot)))
      throw new RetryableError(`its snapshot ${snapshot.id} is gone`, 0);
    if (!snapshot && !this.isWaived(original) && !(await this.retainedVolumeOf(original, wanted)))
      throw new RetryableError(`the backup has no snapshot of it, so it is not made. ${ACCEPT}, and makes it empty`, 0);
  }

  /** Makes its volume, and gives the claim bound to that. */
  async provide(original: AnyObject, wanted: Wanted): Promise<Wanted> {
    if (!this.hadData(original)) return wanted;
    const snapshot = this.snapshotOf(original);
    const volume = await (snapshot ? this.volumeOf(original) : this.retainedVolumeOf(original, wanted));
    if (!volume && snapshot) throw new RetryableError('its PersistentVolume is not in the backup', 0);
    if (!volume) return wanted;
    const volumeName = await (snapshot
      ? this.recreate(snapshot, volume, wanted)
      : this.retained.reattach(volume, wanted.metadata, classOf(wanted)));
    return { ...wanted, spec: { ...wanted.spec, volumeName } };
  }

  private hadData({ status }: AnyObject): boolean {
    return status?.phase === 'Bound' && this.job.order.restorePVs !== false;
  }

  private isWaived({ metadata }: AnyObject): boolean {
    const { order, archive } = this.job;
    return (
      metadata.annotations?.[SNAPSHOT_ANNOTATION] === 'false' ||
      (order.drill === true && !archive.manifest.snapshotVolumes)
    );
  }

  private async volumeOf({ spec }: AnyObject): Promise<Volume | undefined> {
    return (await this.volumes()).get(String(spec?.volumeName));
  }

  private async retainedVolumeOf(original: AnyObject, wanted: Wanted): Promise<Volume | undefined> {
    const volume = await this.volumeOf(original);
    return volume && (await this.retained.isFreeFor(volume, wanted.metadata)) ? volume : undefined;
  }

  private snapshotOf({ metadata }: AnyObject): Snapshot | undefined {
    return this.job.archive.manifest.snapshots.find(({ claim }) => claim?.uid === metadata.uid);
  }

  private volumeNameOf({ namespace, name }: ObjectName): string {
    return `restored-${digestOf([this.job.begun.id, namespace, name])}`;
  }

  private volumes(): Promise<Map<string, Volume>> {
    const { archive } = this.job;
    async function read() {
      const all = new Map<string, Volume>();
      for await (const volume of archive.allOf(volumes)) all.set(volume.metadata.name, volume as Volume);
      return all;
    }
    return (this.originals ??= read());
  }

  private async recreate(snapshot: Snapshot, original: Volume, claim: Wanted): Promise<string> {
    const {
      destination,
      drivers: { volume: ebs },
      order,
      begun,
    } = this.job;
    const name = this.volumeNameOf(claim.metadata);
    const details = snapshot.details as VolumeDetails;
    const zone = new Map(Object.entries(order.zoneMapping ?? {})).get(details.zone) ?? details.zone;

    let [disk] = await ebs.volumesTagged('CSIVolumeName', name);
    if (!disk) {
      // So that a claim which a quota refuses costs no volume.
      await destination.kube.create(claims, claim, { isDryRun: true });
      await ebs.createVolume(snapshot.id, { ...details, zone, tags: this.tagsFor(details, name, claim) }, name);
      [disk] = await ebs.volumesTagged('CSIVolumeName', name);
    }
    if (disk?.state === 'error') throw new RetryableError(`its volume ${disk.id} has failed`, 0);
    if (disk?.state !== 'available' && disk?.state !== 'in-use')
      throw new RetryableError(`EC2 has not made a volume of ${snapshot.id}; its key may be closed to Outrigger`);

    const volume = volumeLike(original, {
      name,
      claim: claim.metadata,
      storageClassName: classOf(claim),
      disk: { id: disk.id, from: details.zone, zone },
    });
    if (order.drill) {
      volume.metadata.labels = { ...volume.metadata.labels, [DRILL_LABEL]: begun.id };
      volume.spec.persistentVolumeReclaimPolicy = 'Retain'; // the drill deletes it
    }
    await destination.platform.create(volumes, volume).catch(ignoreExisting);
    return name;
  }

  /** The CSI driver's own policy lets it touch only the volumes that have its tags, for its cluster. */
  private tagsFor({ tags }: VolumeDetails, name: string, { metadata }: Wanted): Record<string, string> {
    const { cluster, order, begun } = this.job;
    const inherited = Object.entries(without(tags, 'Name', DRILL_LABEL) ?? {}).map(([key, value]) =>
      key.startsWith('kubernetes.io/cluster/')
        ? [`kubernetes.io/cluster/${cluster.name}`, value]
        : [key, CLUSTER_TAGS.includes(key) ? cluster.name : value],
    );
    return {
      ...(Object.fromEntries(inherited) as Record<string, string>),
      'ebs.csi.aws.com/cluster': 'true',
      CSIVolumeName: name,
      'kubernetes.io/created-for/pv/name': name,
      'kubernetes.io/created-for/pvc/name': metadata.name,
      'kubernetes.io/created-for/pvc/namespace': metadata.namespace ?? '',
      [OWNER_TAG]: `${cluster.alias}/${metadata.namespace}`,
      [TAGS.restore]: begun.id,
      ...(order.drill && { [DRILL_LABEL]: begun.id }),
    };
  }
}
