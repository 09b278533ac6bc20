import { gunzipSync, gzipSync } from 'node:zlib';
import { mapConcurrently } from '../../shared/collections.js';
import { digestOf } from '../../shared/digest.js';
import { bareKindOf } from '../../shared/engine/foreign-kind.js';
import { secrets } from '../../shared/kube/builtins.js';
import type { KubeClient } from '../../shared/kube/client.js';
import { keyOf, type KubeObject, refTo } from '../../shared/kube/objects.js';
import { SYSTEM_NAMESPACE } from '../../shared/names.js';
import type { Operator } from './operators.js';
import type { Served } from './survey.js';

// What a handover must not change, as digests by the objects' keys. The record is a Secret, because the digest of a
// weak password would give it away.

export interface Fingerprints {
  at: string;
  digests: Record<string, string>;
}

export interface MoveRecord extends Fingerprints {
  /** Whether it was made for a move from Outrigger back to the operator. */
  back: boolean;
}

interface Content extends KubeObject {
  webhooks?: unknown;
  spec?: { secretName?: string; target?: { name?: string }; template?: unknown };
}

const nameOf = ({ name }: Operator) => ({ namespace: SYSTEM_NAMESPACE, name: `outrigger-migration-${name}` });

function secretNameOf({ kind, object }: Served): string | undefined {
  const { spec, metadata } = object as Content;
  return bareKindOf(kind) === 'ExternalSecret' ? spec?.target?.name || metadata.name : spec?.secretName;
}

export async function fingerprintsOf(served: Served[], kube: KubeClient): Promise<Fingerprints> {
  const entries = await mapConcurrently(served, 8, async (each): Promise<[string, string][]> => {
    const { spec, webhooks, metadata } = each.object as Content;
    const own: [string, string] = [each.key, digestOf(spec?.template ?? webhooks ?? spec ?? null)];
    const name = secretNameOf(each);
    const secret = name && (await kube.get(secrets, { namespace: metadata.namespace, name }));
    return secret
      ? [own, [keyOf(refTo(secrets, secret.metadata)), digestOf([secret.metadata.uid, secret.data])]]
      : [own];
  });
  return { at: new Date().toISOString(), digests: Object.fromEntries(entries.flat()) };
}

export async function saveRecord(operator: Operator, record: MoveRecord, kube: KubeClient): Promise<void> {
  const data = { 'fingerprints.json.gz': gzipSync(JSON.stringify(record)).toString('base64') };
  await kube.apply(secrets, { apiVersion: 'v1', kind: 'Secret', metadata: nameOf(operator), data });
}

export async function loadRecord(operator: Operator, kube: KubeClient): Promise<MoveRecord | undefined> {
  const stored = (await kube.get(secrets, nameOf(operator)))?.data?.['fingerprints.json.gz'];
  return stored ? (JSON.parse(gunzipSync(Buffer.from(stored, 'base64')).toString()) as MoveRecord) : undefined;
}

/** The operator's own webhook configurations go with it, so only a Secret or one of its kinds can be missed. */
export function changesSince({ digests: before }: Fingerprints, { digests: now }: Fingerprints): string[] {
  return Object.entries(before).flatMap(([key, digest]) => {
    if (key in now) return now[key] === digest ? [] : [`${key} has changed.`];
    return /^\w+WebhookConfiguration\./.test(key) ? [] : [`${key} is gone.`];
  });
}
