import { configMaps, secrets } from '../../../shared/kube/builtins.js';
import type { Readers } from '../../../shared/sdk/core.js';
import { asRefusal, type Aws } from '../aws/clients.js';
import type { SecretSource } from '../aws/source.js';
import { type Bytes, bytesOf, fromBase64 } from '../go/bytes.js';
import { propertyOf } from '../go/path.js';
import { placed, refuse } from '../refusal.js';
import { openStore } from '../store/open.js';
import { decoded, fieldsIn, treated, type Values } from './keys.js';
import type { ExternalSecret } from './kind.js';
import type { DataFrom, RemoteRef, StoreRef, TemplateFrom } from './spec.js';

/** One template of `templateFrom`. Without a key, it renders YAML that has both keys and values. */
export interface TemplateText extends Pick<TemplateFrom, 'target' | 'valuesDecodingStrategy'> {
  place: string;
  key?: string;
  text: Bytes;
}

export interface Fetched {
  values: Values;
  templates: TemplateText[];
}

async function at<T>(place: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work().catch(asRefusal);
  } catch (error) {
    throw placed(place, error);
  }
}

function once<T>(known: Map<string, Promise<T>>, key: unknown[], make: () => Promise<T>): Promise<T> {
  const value = known.get(JSON.stringify(key)) ?? make();
  known.set(JSON.stringify(key), value);
  return value;
}

/** One refresh. It reads each secret once, so that two properties never come from different versions. */
export class Fetch {
  private readonly sources = new Map<string, Promise<SecretSource>>();
  private readonly secrets = new Map<string, Promise<Bytes | undefined>>();
  private readonly namespace: string;

  constructor(
    private readonly resource: ExternalSecret,
    private readonly read: Readers,
    private readonly aws: Aws,
  ) {
    this.namespace = resource.metadata.namespace ?? '';
  }

  async run(): Promise<Fetched> {
    const { data, dataFrom, target } = this.resource.spec;
    const values: Values = new Map();
    for (const [index, item] of dataFrom.entries())
      for (const [key, value] of await at(`spec.dataFrom[${index}]`, () => this.many(item))) values.set(key, value);
    for (const [index, { secretKey, remoteRef, sourceRef }] of data.entries())
      await at(`spec.data[${index}]`, async () => {
        const value = await this.one(remoteRef, sourceRef?.storeRef);
        if (value !== undefined) values.set(bytesOf(secretKey), decoded(value, remoteRef));
      });

    const templates: TemplateText[] = [];
    for (const [index, item] of (target.template?.templateFrom ?? []).entries()) {
      const place = `spec.target.template.templateFrom[${index}]`;
      const { target: part, valuesDecodingStrategy } = item;
      for (const text of await at(place, () => this.templatesOf(item)))
        templates.push({ ...text, place, target: part, valuesDecodingStrategy });
    }
    return { values, templates };
  }

  private source(store = this.resource.spec.secretStoreRef): Promise<SecretSource> {
    return once(this.sources, [store.kind, store.name], () => openStore(store, this.namespace, this.read, this.aws));
  }

  /** Returns undefined for a secret that is gone, if the deletionPolicy accepts that. */
  private async one(reference: RemoteRef, store = this.resource.spec.secretStoreRef): Promise<Bytes | undefined> {
    const { key, version, metadataPolicy, property } = reference;
    const source = await this.source(store);
    const value = await once(this.secrets, [store.kind, store.name, key, version, metadataPolicy], () =>
      source.get(reference),
    );
    if (value === undefined && this.resource.spec.target.deletionPolicy === 'Retain')
      refuse(
        `${version ? `the version ${version} of ` : ''}the secret ${key} does not exist. Create it, or correct the key`,
      );
    if (value === undefined || !property) return value;
    return (
      propertyOf(value, property) ??
      refuse(`the secret ${key} is not JSON with the property ${property}. Add it there, or correct it here`)
    );
  }

  private async many({ extract, find = {}, rewrite, sourceRef }: DataFrom): Promise<Values> {
    const store: StoreRef | undefined = sourceRef?.storeRef;
    if (extract) {
      const json = await this.one(extract, store);
      return json === undefined ? new Map() : treated(fieldsIn(json), rewrite, extract);
    }
    return treated(await (await this.source(store)).find(find), rewrite, find);
  }

  private async templatesOf({ configMap, secret, literal }: TemplateFrom) {
    const texts: Pick<TemplateText, 'key' | 'text'>[] = [];
    for (const [type, reference] of [
      [configMaps, configMap],
      [secrets, secret],
    ] as const) {
      if (!reference) continue;
      const { name, items } = reference;
      const { data = {} } =
        (await this.read.getUntracked(type, { namespace: this.namespace, name })) ??
        refuse(`the ${type.kind} ${name} does not exist. Create it`);
      for (const { key, templateAs } of items) {
        const stored = Object.hasOwn(data, key)
          ? (data[key] ?? '')
          : refuse(`the ${type.kind} ${name} has no key ${key}. Add it`);
        const text = type === secrets ? (fromBase64(stored) ?? '') : bytesOf(stored);
        texts.push({ key: templateAs === 'Values' ? key : undefined, text });
      }
    }
    return literal === undefined ? texts : [...texts, { text: bytesOf(literal) }];
  }
}
