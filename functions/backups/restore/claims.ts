import type { Snapshot } from '../../../shared/backups/manifest.js';
import { digestOf } from '../../../shared/digest.js';
import { claims, type Volume, volumes } from '../../../shared/kube/builtins.js';
import { ignoreExisting } from '../../../shared/kube/errors.js';
import type { Manifest, ObjectName } from '../../../shared/kube/objects.js';
import { isPlatform, OWNER_TAG } from '../../../shared/ownership.js';
import { DRILL_LABEL, SNAPSHOT_ANNOTATION, TAGS } from '../names.js';
import type { VolumeDetails } from '../snapshots/ebs.js';
import { without } from './clean.js';
import type { Job } from './job.js';
import type { Verdict } from './report.js';
import { Setback } from './setbacks.js';
import type { AnyObject, Wanted } from './shapes.js';

const CLUSTER_TAGS = ['KubernetesCluster', 'ebs.csi.aws.com/cluster-name', 'eks:eks-cluster-name'];

/** Gives claims their data. */
export class Claims {
  private originals?: Promise<Map<string, Volume>>;

  constructor(private readonly job: Job) {}

  /** What became of a claim, given what became of it as an object. */
  verdictOn(original: AnyObject, verdict: Verdict, actual?: AnyObject): Verdict {
    const { order, archive } = this.job;
    if (verdict.result === 'fail' || original.status?.phase !== 'Bound' || order.restorePVs === false) return verdict;
    const isWaived =
      original.metadata.annotations?.[SNAPSHOT_ANNOTATION] === 'false' ||
      (order.drill && !archive.manifest.snapshotVolumes);
    if (!this.snapshotOf(original)) {
      const remark = 'the backup has no snapshot of it, so its data is not restored';
      return isWaived
        ? { ...verdict, remark: verdict.remark ?? remark }
        : { result: 'fail', remark: `${remark}. restorePVs: false accepts that` };
    }
    const isForeign = actual && actual.spec?.volumeName !== this.volumeNameOf(actual.metadata);
    return isForeign
      ? {
          result: 'fail',
          remark: 'it exists, so its data is not restored. Delete it first, or restore into another namespace',
        }
      : verdict;
  }

  /** Throws if the snapshot that it needs is gone. */
  async check(original: AnyObject): Promise<void> {
    const { order, ebs } = this.job;
    const snapshot = order.restorePVs === false ? undefined : this.snapshotOf(original);
    if (snapshot && !(await ebs.has(snapshot))) throw new Setback(`its snapshot ${snapshot.id} is gone`, 0);
  }

  /** Makes its volume, and gives the claim bound to that. */
  async provide(original: AnyObject, wanted: Wanted): Promise<Wanted> {
    const snapshot = this.job.order.restorePVs === false ? undefined : this.snapshotOf(original);
    const volume =
      original.status?.phase === 'Bound' ? (await this.volumes()).get(String(original.spec?.volumeName)) : undefined;
    if (!volume && snapshot) throw new Setback('its PersistentVolume is not in the backup', 0);
    const volumeName =
      volume && (await (snapshot ? this.recreate(snapshot, volume, wanted) : this.reattach(volume, wanted)));
    return volumeName ? { ...wanted, spec: { ...wanted.spec, volumeName } } : wanted;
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
    const { destination, ebs, order, begun } = this.job;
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
    if (disk?.state === 'error') throw new Setback(`its volume ${disk.id} has failed`, 0);
    if (disk?.state !== 'available' && disk?.state !== 'in-use')
      throw new Setback(`EC2 has not made a volume of ${snapshot.id}; its key may be closed to Outrigger`);

    const volume = volumeLike(original, name, claim.metadata, { id: disk.id, from: details.zone, zone });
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

  /** A volume that was retained, such as one on EFS, goes back to its own claim, and never to a copy. */
  private async reattach(original: Volume, { metadata: claim }: Wanted): Promise<string | undefined> {
    const { destination, order, origin } = this.job;
    const { claimRef, persistentVolumeReclaimPolicy } = original.spec;
    const mayTake = isPlatform(origin) && order.restorePVs !== false && claimRef?.namespace === claim.namespace;
    if (!mayTake || persistentVolumeReclaimPolicy !== 'Retain') return undefined;

    const { name } = original.metadata;
    const present = await destination.platform.get(volumes, { name });
    const holder = present?.spec.claimRef;
    if (holder && (holder.namespace !== claim.namespace || holder.name !== claim.name)) return undefined;
    if (!present) await destination.platform.create(volumes, volumeLike(original, name, claim));
    else if (holder?.uid)
      await destination.platform.patch(volumes, present.metadata, {
        spec: { claimRef: { uid: null, resourceVersion: null } },
      });
    return name;
  }
}

/** Reserved for the claim, so that no other can take it in between. */
function volumeLike(
  { metadata, spec: given }: Volume,
  name: string,
  claim: ObjectName,
  disk?: { id: string; from: string; zone: string },
) {
  const regionOf = (zone = '') => zone.replace(/(?<=\d)[a-z]$/, '');
  const moved = (value: string) =>
    value === disk?.from ? disk.zone : disk && value === regionOf(disk.from) ? regionOf(disk.zone) : value;
  const spec = { ...structuredClone(given), claimRef: { namespace: claim.namespace, name: claim.name } };
  for (const term of spec.nodeAffinity?.required?.nodeSelectorTerms ?? [])
    for (const expression of term.matchExpressions ?? []) expression.values = expression.values?.map(moved);
  if (disk && spec.csi) spec.csi.volumeHandle = disk.id;
  if (disk && spec.awsElasticBlockStore) spec.awsElasticBlockStore.volumeID = disk.id;
  const labels = Object.fromEntries(Object.entries(metadata.labels ?? {}).map(([key, value]) => [key, moved(value)]));
  const annotations = without(metadata.annotations, 'pv.kubernetes.io/bound-by-controller');
  return {
    apiVersion: volumes.apiVersion,
    kind: volumes.kind,
    metadata: { name, labels, annotations },
    spec,
  } satisfies Manifest;
}
