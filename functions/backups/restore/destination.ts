import type { Writers } from '../../../shared/engine/clients.js';
import { type KubeClient, metadataOnly, type Page } from '../../../shared/kube/client.js';
import { discover, isSameType, resourceNameOf } from '../../../shared/kube/discovery.js';
import { isForbidden, isNotFound } from '../../../shared/kube/errors.js';
import {
  apiGroupOf,
  type KubeObject,
  type ObjectName,
  type OwnerReference,
  pathOf,
  type ResourceType,
} from '../../../shared/kube/objects.js';
import { FIELD_MANAGER } from '../../../shared/names.js';
import { SECOND } from '../../../shared/time/duration.js';
import { PLATFORM_USER } from '../names.js';
import { RetryableError } from './retries.js';
import type { AnyObject } from './shapes.js';

/** With more objects of a type than this, each is looked for before it is created. */
const FEW = 50;

/** The names that each type had in each namespace before the restore, where they were few. */
export type Census = Record<string, string[] | 'many'>;

function nothingIfHidden(error: unknown): undefined {
  if (!isForbidden(error) && !isNotFound(error)) throw error;
}

/** The cluster that is restored into, with the permissions of the Restore's author. */
export class Destination {
  readonly kube: KubeClient;
  /** For what a tenant is given and could not make: its claims' volumes, and a drill's namespace. */
  readonly platform: KubeClient;
  /** What it creates has this among its managers, by which a second try knows its own work. */
  private readonly manager: string;
  private readonly answers = new Map<string, Promise<unknown>>();

  constructor(
    private readonly write: Writers,
    private readonly user: string,
    id: string,
    private readonly census: Census,
  ) {
    this.manager = `${FIELD_MANAGER}-restore-${id}`;
    [this.kube, this.platform] = [write.actingAs(user, this.manager), write.actingAs(PLATFORM_USER, this.manager)];
  }

  /** For changing what it did not create. */
  get updater(): KubeClient {
    return this.write.actingAs(this.user, `${FIELD_MANAGER}-restore`);
  }

  /** Left to the server, an object that has no fields would get no manager, and not be known again. */
  signatureFor({ apiVersion }: ResourceType) {
    const fieldsV1 = { 'f:metadata': { 'f:ownerReferences': {} } };
    return [{ manager: this.manager, operation: 'Update', apiVersion, fieldsType: 'FieldsV1', fieldsV1 }];
  }

  isOwnWork({ metadata }: KubeObject): boolean {
    return metadata.managedFields?.some(({ manager }) => manager === this.manager) ?? false;
  }

  /** A create that is bound to fail would still be charged to a quota. Undefined may be out of date. */
  async existing(type: ResourceType, name: ObjectName): Promise<AnyObject | undefined> {
    const key = `${resourceNameOf(type)}/${name.namespace ?? ''}`;
    const names = (this.census[key] ??= await this.once(`list ${key}`, () => this.namesOf(type, name.namespace)));
    return names === 'many' || names.includes(name.name) ? this.get(type, name) : undefined;
  }

  get(type: ResourceType, name: ObjectName): Promise<AnyObject | undefined> {
    return this.kube.get(type as ResourceType<AnyObject>, name).catch(nothingIfHidden);
  }

  async may(
    verb: 'create' | 'patch',
    type: ResourceType,
    namespace?: string,
    subresource?: 'status',
  ): Promise<boolean> {
    if (this.user === PLATFORM_USER) return true;
    const resourceAttributes = { verb, namespace, group: apiGroupOf(type), resource: type.plural, subresource };
    const { status } = await this.once(JSON.stringify(resourceAttributes), () =>
      this.kube.request<{ status: { allowed: boolean } }>({
        method: 'POST',
        path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
        body: { spec: { resourceAttributes } },
      }),
    );
    return status.allowed;
  }

  /** Those of the owners that are there, with the uids that they now have. A wrong uid would get the object collected. */
  async relinked(owners: OwnerReference[], namespace: string | undefined, tier: number): Promise<OwnerReference[]> {
    if (owners.length === 0) return [];
    const { types } = await this.served(tier);
    const found = owners.map(async (owner) => {
      const type = types.find((each) => each.kind === owner.kind && apiGroupOf(each) === apiGroupOf(owner));
      const name = { namespace, name: owner.name };
      const uid = type && (await this.once(`${tier} ${pathOf(type, name)}`, () => this.uidOf(type, name)));
      return uid ? [{ ...owner, uid }] : [];
    });
    return (await Promise.all(found)).flat();
  }

  /** Throws while the kind is not served, as just after its CRD has been created. A dry run has created none. */
  async hasStatusSubresource(type: ResourceType, tier: number, isDryRun = false): Promise<boolean> {
    const { types, withStatus } = await this.served(tier);
    if (types.some((each) => isSameType(each, type))) return withStatus.has(`${type.apiVersion}/${type.plural}`);
    if (isDryRun) return true;
    this.answers.delete(`types ${tier}`);
    throw new RetryableError('the cluster does not serve its kind. Install its CRD, and restore again', 20 * SECOND);
  }

  /** A merge patch that needs the same uid, and not the same version. */
  async mergeInto(
    type: ResourceType,
    { metadata }: KubeObject,
    patch: { metadata?: object; status?: object },
    subresource?: 'status',
  ): Promise<void> {
    await this.kube.request({
      method: 'PATCH',
      path: pathOf(type, metadata) + (subresource ? `/${subresource}` : ''),
      headers: { 'content-type': 'application/merge-patch+json' },
      body: { ...patch, metadata: { ...patch.metadata, uid: metadata.uid } },
    });
  }

  /** Each tier can bring new kinds. */
  private served(tier: number): ReturnType<typeof discover> {
    return this.once(`types ${tier}`, () => discover(this.kube, ['get']));
  }

  private async uidOf(type: ResourceType, name: ObjectName): Promise<string | undefined> {
    const { metadata } = (await this.get(type, name)) ?? {};
    return metadata?.deletionTimestamp ? undefined : metadata?.uid;
  }

  private async namesOf(type: ResourceType, namespace: string | undefined): Promise<Census[string]> {
    const request = {
      path: pathOf(type, { namespace }),
      query: { limit: String(FEW) },
      headers: metadataOnly('PartialObjectMetadataList'),
    };
    const page = await this.kube
      .request<Partial<Page<KubeObject>>>({ method: 'GET', ...request })
      .catch(nothingIfHidden);
    return page?.metadata?.continue ? 'many' : (page?.items ?? []).map(({ metadata }) => metadata.name);
  }

  private once<T>(key: string, ask: () => Promise<T>): Promise<T> {
    if (!this.answers.has(key)) {
      const answer = ask();
      this.answers.set(key, answer);
      answer.catch(() => this.answers.delete(key));
    }
    return this.answers.get(key) as Promise<T>;
  }
}
