import { configMaps } from '../../shared/kube/builtins.js';
import type { KubeObject, ResourceType } from '../../shared/kube/objects.js';
import { capitalized } from '../../shared/words.js';
import type { Change } from './client.js';
import { contentOfRecord, type MemberRecord } from './record.js';
import type { EtcdSituation, EtcdStep, Member, Scene } from './state.js';

/** What is kept has no owner, and so outlives the resource. */
export function creation(
  { resource, seen: { names } }: EtcdSituation,
  type: ResourceType,
  name: string,
  content: object,
  { isKept = false, annotations = {} } = {},
): EtcdStep {
  const { namespace, labels } = names;
  const owner = {
    apiVersion: resource.apiVersion,
    kind: resource.kind,
    name: resource.metadata.name,
    uid: resource.metadata.uid,
    controller: true,
  };
  const metadata = { namespace, name, labels, annotations, ownerReferences: isKept ? [] : [owner] };
  return {
    action: 'createObject',
    reason: 'Created',
    target: `${type.kind}/${name}`,
    message: `Created ${type.kind} ${name}.`,
    type,
    manifest: { apiVersion: type.apiVersion, kind: type.kind, metadata, ...content },
  };
}

export const patching = (
  type: ResourceType,
  { metadata: object }: KubeObject,
  to: string,
  changes: Record<string, unknown>,
): EtcdStep => ({
  action: 'patchObject',
  reason: 'Changed',
  target: `${type.kind}/${object.name}`,
  type,
  object,
  changes,
  to,
  message: `${type.kind} ${object.name} now has ${to}.`,
});

export const deletion = (type: ResourceType, { metadata: object }: KubeObject): EtcdStep => ({
  action: 'deleteObject',
  reason: 'Deleted',
  target: `${type.kind}/${object.name}`,
  type,
  object,
  message: `Deleted ${type.kind} ${object.name}.`,
});

export const eviction = ({ metadata: object }: KubeObject): EtcdStep => ({
  action: 'evictPod',
  reason: 'Evicted',
  target: `Pod/${object.name}`,
  object,
  message: `Evicted Pod ${object.name}.`,
});

/** A member that joins must be told exactly who is there. */
export function contentFor({ ordinal }: Member, record: MemberRecord, { seen }: Scene) {
  const seated = seen.members.filter(({ seat }) => seat).map((each) => each.ordinal);
  return contentOfRecord(record, ordinal, seen.names, seen.quorum ? seated : [ordinal]);
}

export function recording(member: Member, record: MemberRecord, to: string, scene: Scene): EtcdStep {
  const { annotations, data } = contentFor(member, record, scene);
  const { configMap } = member;
  // A new shape does not change whom it joins, which is not known without a quorum.
  const isAsBefore = !scene.seen.quorum && record.phase === 'joining' && member.record?.phase === 'joining';
  return configMap
    ? patching(configMaps, configMap, to, { metadata: { annotations }, data: isAsBefore ? undefined : data })
    : creation(scene, configMaps, member.name, { data }, { isKept: true, annotations });
}

const asking = (
  action: Extract<EtcdStep, { change: Change }>['action'],
  target: string,
  what: string,
  change: Change,
): EtcdStep => ({
  action,
  target,
  change,
  message: `Asked etcd to ${what}.`,
  reason: capitalized(action),
});

export const addition = (name: string, peerUrl: string): EtcdStep =>
  asking('addLearner', name, `add ${name} as a learner`, {
    path: 'cluster/member/add',
    input: { peerURLs: [peerUrl], isLearner: true },
  });

export const promotion = ({ name, seat }: Member): EtcdStep =>
  asking('promoteLearner', name, `give ${name} a vote`, {
    path: 'cluster/member/promote',
    input: { ID: seat?.id ?? '' },
  });

export const removal = ({ name, seat }: Member): EtcdStep =>
  asking('removeMember', name, `remove ${name}`, { path: 'cluster/member/remove', input: { ID: seat?.id ?? '' } });

export const handover = ({ name, seat }: Member): EtcdStep =>
  asking('moveLeader', name, `make ${name} the leader`, {
    path: 'maintenance/transfer-leadership',
    input: { targetID: seat?.id ?? '' },
  });
