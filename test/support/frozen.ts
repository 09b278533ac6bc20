import { CreateSecretCommand, GetSecretValueCommand, paginateListSecrets } from '@aws-sdk/client-secrets-manager';
import { secretsManager } from './rig.js';
import { controllersRest } from './web.js';

const storeOf = (rig) => rig.objects ?? rig.home.repository.store;
const placeOf = (rig, kind) => (rig.system && typeOf(rig, kind) ? rig.system : rig.place);
const typeOf = (rig, kind) => rig.capability.kinds.find((each) => each.kind === kind);

/** All that a rig has stored: in the cluster, the table, the bucket and Secrets Manager. Owners come before what they own. */
export async function freeze(rig, { kinds: moreKinds = [], folder } = {}) {
  const { place, cluster, capability } = rig;
  const ownKinds = capability.kinds.filter(({ namespaced }) => namespaced).map(({ kind }) => kind);
  const objects = [];
  for (const kind of [...ownKinds, 'Secret', 'ConfigMap', 'Deployment', ...moreKinds]) {
    const home = placeOf(rig, kind);
    for (const { metadata, ...fields } of await home.list(kind)) {
      const kept = { ...metadata, managedFields: undefined, resourceVersion: undefined };
      if (kind === 'Service') fields.spec = { ...fields.spec, clusterIP: undefined, clusterIPs: undefined };
      if (home === place ? metadata.name !== 'kube-root-ca.crt' : metadata.name === rig.name)
        objects.push(home.manifest(kind, metadata.name, { ...fields, metadata: kept }));
    }
  }

  const items = (await rig.world.items()).filter(({ pk }) => pk.includes(cluster.alias));

  const secrets = [];
  for await (const { SecretList } of paginateListSecrets({ client: secretsManager }, {}))
    for (const { Name, Tags } of SecretList.filter((each) => each.Name.includes(cluster.alias))) {
      const { SecretString, VersionId } = await secretsManager.send(new GetSecretValueCommand({ SecretId: Name }));
      secrets.push({ Name, Tags, SecretString, ClientRequestToken: VersionId });
    }

  const backups = {};
  for await (const { key } of folder ? storeOf(rig).list(folder(rig)) : [])
    backups[key] = (await storeOf(rig).get(key)).toString('base64');

  return { now: rig.now, objects, items, secrets, backups, documents: Object.fromEntries(rig.archive) };
}

/** Puts that back, for a rig of the same names. The API server gives new uids, which replace the old everywhere. */
export async function thaw(rig, text) {
  for (const index of JSON.parse(text).objects.keys()) {
    const { kind, metadata, status, ...fields } = JSON.parse(text).objects[index];
    const place = placeOf(rig, kind);
    const made = await place.create(kind, metadata.name, { ...fields, metadata: { ...metadata, uid: undefined } });
    text = text.replaceAll(metadata.uid, made.metadata.uid);
    const type = status && typeOf(rig, kind);
    if (type) await place.kube.replaceStatus(type, made, JSON.parse(text).objects[index].status);
  }
  const frozen = JSON.parse(text);
  for (const item of frozen.items) await rig.table.put(item);
  for (const secret of frozen.secrets)
    await secretsManager.send(new CreateSecretCommand({ ...secret, KmsKeyId: rig.world.home.keyArn }));
  for (const [key, bytes] of Object.entries(frozen.backups)) await storeOf(rig).put(key, Buffer.from(bytes, 'base64'));
  for (const [key, body] of Object.entries(frozen.documents)) rig.archive.set(key, body);
  rig.now = new Date(frozen.now);
  await controllersRest(rig.place);
  return frozen;
}
