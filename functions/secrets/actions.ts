import { randomInt } from 'node:crypto';
import { countRotation, partOfRotation } from '../../shared/engine/measures.js';
import type { Action } from '../../shared/engine/reconciler.js';
import { type Secret, secrets, secretText } from '../../shared/kube/builtins.js';
import { ownerOf } from '../../shared/ownership.js';
import { storeSecret } from '../../shared/secrets/content.js';
import { dataOf, keyOfField } from './data.js';
import type { SecretMemo, SecretObservation, SecretStep } from './decide.js';
import { JsonText } from './json-text.js';
import { DEFAULT_LENGTH, type ManagedSecret, type SourceSpec } from './kind.js';
import { contentFor, typeOf } from './secret.js';
import { type Held, isHeld } from './sources.js';
import type { SecretStore } from './store.js';

type Actions = {
  [Name in SecretStep['action']]: Action<SecretStep & { action: Name }, ManagedSecret, SecretObservation, SecretMemo>;
};

const LETTERS_AND_DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';

/** A value that `inUse` has already, as an adopted Secret does, is kept. */
function generate(spec: SourceSpec, inUse?: Secret): [string, string][] {
  return (spec.generate ?? []).map(({ key, length = DEFAULT_LENGTH, alphabet = LETTERS_AND_DIGITS }) => {
    const kept = secretText(inUse, keyOfField(spec, key));
    return [key, kept || Array.from({ length }, () => alphabet[randomInt(alphabet.length)]).join('')];
  });
}

function heldAt({ sources }: SecretObservation, index: number): Held {
  const source = sources[index];
  if (!source || !isHeld(source)) throw new Error('The source has no value');
  return source;
}

export const actionsWith = (store: SecretStore): Actions => ({
  async writeSecret(_, { resource, observed, now }, write) {
    const sources = observed.sources.filter(isHeld);
    const data = dataOf(resource, sources, { ...observed, now });
    if ('reason' in data) throw new Error(data.message);
    const name = { namespace: resource.metadata.namespace, name: resource.spec.secretName, type: typeOf(resource) };
    await storeSecret(write, name, observed.secret, contentFor(resource, observed.secret, sources, data));
    write.count('SecretsWritten');
    return Object.fromEntries(sources.map((source) => [source.name, source.current.id]));
  },

  async deleteSecret(_, { observed }, write) {
    if (observed.secret) await write.delete(secrets, observed.secret.metadata);
  },

  async createSource({ index, target }, { resource, observed }, { cluster }) {
    const spec = resource.spec.sources[index];
    const value = JSON.stringify(Object.fromEntries(spec ? generate(spec, observed.secret) : []));
    await store.create(target, ownerOf({ cluster, namespace: resource.metadata.namespace ?? '' }), value);
  },

  stageVersion: partOfRotation(async ({ index, rotation, isCompletion }, { observed }) => {
    const { spec, entry, current, name } = heldAt(observed, index);
    const fields = generate(spec, isCompletion ? observed.secret : undefined).filter(([key]) =>
      rotation.fields.includes(key),
    );
    const value = JsonText.of(current.value)?.with(fields);
    if (!value) throw new Error(`The secret ${name} is not a JSON object`);
    await store.stage(entry, rotation.token, value);
    return { versionId: rotation.token };
  }),

  promoteVersion: partOfRotation(async ({ index, rotation }, { observed }, write) => {
    await store.promote(heldAt(observed, index).entry, rotation.token);
    write.count('SecretsRotated');
    countRotation(write, 'done');
    return { versionId: rotation.token };
  }),
});
