import { configMaps } from '../../shared/kube/builtins.js';
import type { KubeObject, ResourceType } from '../../shared/kube/objects.js';
import { capitalized } from '../../shared/words.js';
import type { Change } from './client.js';
import { contentOfRecord, type MemberRecord } from './record.js';
import type { EtcdInput, EtcdStep, Member, ObservedInput } from './state.js';

/** What is kept has no owner, and so outlives the resource. */
export function creation(
  { resource, observed: { names } }: EtcdInput,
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
export function contentFor({ ordinal }: Member, record: MemberRecord, { observed }: ObservedInput) {
  const seated = observed.members.filter(({ membership }) => membership).map((each) => each.ordinal);
  return contentOfRecord(record, ordinal, observed.names, observed.quorum ? seated : [ordinal]);
}

export function recording(member: Member, record: MemberRecord, to: string, current: ObservedInput): EtcdStep {
  const { annotations, data } = contentFor(member, record, current);
  const { configMap } = member;
  // A new shape does not change whom it joins, which is not known without a quorum.
  const isAsBefore = !current.observed.quorum && record.phase === 'joining' && member.record?.phase === 'joining';
  return configMap
    ? patching(configMaps, configMap, to, { metadata: { annotations }, data: isAsBefore ? undefined : data })
    : creation(current, configMaps, member.name, { data }, { isKept: true, annotations });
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

export const promotion = ({ name, membership }: Member): EtcdStep =>
  asking('promoteLearner', name, `give ${name} a vote`, {
    path: 'cluster/member/promote',
    input: { ID: membership?.id ?? '' },
  });

export const removal = ({ name, membership }: Member): EtcdStep =>
  asking('removeMember', name, `remove ${name}`, {
    path: 'cluster/member/remove',
    input: { ID: membership?.id ?? '' },
  });

export const handover = ({ name, membership }: Member): EtcdStep =>
  asking('moveLeader', name, `make ${name} the leader`, {
    path: 'maintenance/transfer-leadership',
    input: { targetID: membership?.id ?? '' },
  });
