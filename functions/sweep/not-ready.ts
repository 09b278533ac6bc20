import { addressedTo } from '../../shared/aws/topic.js';
import { digestOf } from '../../shared/digest.js';
import type { Kind } from '../../shared/engine/kind.js';
import { notReadyEpisodeOf } from '../../shared/health/not-ready.js';
import { ownerIn } from '../../shared/health/owner.js';
import { parseKey } from '../../shared/kube/objects.js';
import type { ClusterEntry } from '../../shared/lambda/deployment.js';
import type { ObjectRecord } from '../../shared/store/records.js';
import { counted } from '../../shared/words.js';
import { type Case, caseOf } from './concerns.js';

/** It has no alarm, since a tenant's mistake is no work for the platform team. */
const NOT_READY = { name: 'NotReady', description: 'A resource has stayed not Ready', severity: 'notice' } as const;

/** One broken issuer can leave thousands of resources not Ready. The rest of a namespace's share one notification. */
const MOST_IN_NAMESPACE = 10;

function summaryOf([first, ...others]: [ObjectRecord, ...ObjectRecord[]], cluster: ClusterEntry): Case {
  const { kind, namespace } = parseKey(first.sk);
  const owner = first.state?.owner ?? ownerIn(cluster);
  const what = `${counted(others.length + 1, 'more resource')} of the kind ${kind}${namespace ? ` in ${namespace}` : ''}`;
  const notice = {
    subject: `Outrigger: ${NOT_READY.name}: ${what}`,
    text: `Also not Ready in the cluster ${cluster.alias}: ${what}.\n\noutrigger get ${kind} --not-ready --cluster ${cluster.alias}`,
    attributes: { type: NOT_READY.name, severity: NOT_READY.severity, cluster: cluster.alias },
  };
  return { id: digestOf([kind, namespace, owner]), concern: NOT_READY, notice: addressedTo(owner, notice) };
}

export function notReadyAmong(records: ObjectRecord[], kinds: Kind[], cluster: ClusterEntry, now: Date): Case[] {
  const groups = new Map<string, { record: ObjectRecord; episode: string }[]>();
  for (const record of records) {
    const { kind: kindName, namespace } = parseKey(record.sk);
    const kind = kinds.find((each) => each.kind === kindName);
    const episode = notReadyEpisodeOf(record.state ?? {}, kind, now);
    if (!episode) continue;
    const key = [kindName, namespace, record.state?.owner].join();
    (groups.get(key) ?? groups.set(key, []).get(key))?.push({ record, episode });
  }
  return [...groups.values()].flatMap((group) => {
    const [first, ...others] = group.slice(MOST_IN_NAMESPACE).map(({ record }) => record);
    return [
      ...group
        .slice(0, MOST_IN_NAMESPACE)
        .map(({ record, episode }) => caseOf(record, NOT_READY, cluster, { episode })),
      ...(first ? [summaryOf([first, ...others], cluster)] : []),
    ];
  });
}
