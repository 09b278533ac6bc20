import { randomInt } from 'node:crypto';
import { countRotation, partOfRotation } from '../../shared/engine/measures.js';
import type { Action } from '../../shared/engine/reconciler.js';
import { type Secret, secrets, secretText } from '../../shared/kube/builtins.js';
import { ownerOf } from '../../shared/ownership.js';
import { storeSecret } from '../../shared/secrets/content.js';
import { dataOf, keyOfField } from './data.js';
import type { SecretMemo, SecretSeen, SecretStep } from './decide.js';
import { JsonText } from './json-text.js';
import { DEFAULT_LENGTH, type ManagedSecret, type SourceSpec } from './kind.js';
import { contentFor, typeOf } from './secret.js';
import { type Held, isHeld } from './sources.js';
import type { SecretStore } from './store.js';

type Actions = {
  [Name in SecretStep['action']]: Action<SecretStep & { action: Name }, ManagedSecret, SecretSeen, SecretMemo>;
};

const LETTERS_AND_DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';

/** A value that `inUse` has already, as an adopted Secret does, is kept. */
function generate(spec: SourceSpec, inUse?: Secret): [string, string][] {
  return (spec.generate ?? []).map(({ key, length = DEFAULT_LENGTH, alphabet = LETTERS_AND_DIGITS }) => {
    const kept = secretText(inUse, keyOfField(spec, key));
    return [key, kept || Array.from({ length }, () => alphabet[randomInt(alphabet.length)]).join('')];
  });
}

function heldAt({ sources }: SecretSeen, index: number): Held {
  const source = sources[index];
  if (!source || !isHeld(source)) throw new Error('The source has no value');
  return source;
}

export const actionsWith = (store: SecretStore): Actions => ({
  async writeSecret(_, { resource, seen, now }, write) {
    const sources = seen.sources.filter(isHeld);
    const data = dataOf(resource, sources, { ...seen, now });
    if ('reason' in data) throw new Error(data.message);
    const name = { namespace: resource.metadata.namespace, name: resource.spec.secretName, type: typeOf(resource) };
    await storeSecret(write, name, seen.secret, contentFor(resource, seen.secret, sources, data));
    write.count('SecretsWritten');
    return Object.fromEntries(sources.map((source) => [source.name, source.current.id]));
  },

  async deleteSecret(_, { seen }, write) {
    if (seen.secret) await write.delete(secrets, seen.secret.metadata);
  },

  async createSource({ index, target }, { resource, seen }, { cluster }) {
    const spec = resource.spec.sources[index];
    const value = JSON.stringify(Object.fromEntries(spec ? generate(spec, seen.secret) : []));
    await store.create(target, ownerOf({ cluster, namespace: resource.metadata.namespace ?? '' }), value);
  },

  stageVersion: partOfRotation(async ({ index, rotation, isCompletion }, { seen }) => {
    const { spec, entry, current, name } = heldAt(seen, index);
    const fields = generate(spec, isCompletion ? seen.secret : undefined).filter(([key]) =>
      rotation.fields.includes(key),
    );
    const value = JsonText.of(current.value)?.with(fields);
    if (!value) throw new Error(`The secret ${name} is not a JSON object`);
    await store.stage(entry, rotation.token, value);
    return { versionId: rotation.token };
  }),

  promoteVersion: partOfRotation(async ({ index, rotation }, { seen }, write) => {
    await store.promote(heldAt(seen, index).entry, rotation.token);
    write.count('SecretsRotated');
    countRotation(write, 'done');
    return { versionId: rotation.token };
  }),
});
