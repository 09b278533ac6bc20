import {
  DescribeSecretCommand,
  type Filter,
  GetSecretValueCommand,
  paginateListSecrets,
  type SecretListEntry,
  type SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager';
import { ignoreMissing, ignoring, isInvalidState } from '../../../shared/aws/errors.js';
import { tagIn } from '../../../shared/aws/tags.js';
import { collect } from '../../../shared/collections.js';
import { type Occupant, OWNER_TAG } from '../../../shared/ownership.js';
import { asClause } from '../../../shared/words.js';
import { objectionToSecret } from '../../secrets/access.js';
import { nameOf } from '../../secrets/kind.js';
import { type Bytes, bytesOf } from '../go/bytes.js';
import { refuse } from '../refusal.js';
import type { Find, RemoteRef } from '../secret/spec.js';
import { checkScope, refuseEarlier, refuseSharedTags } from './scope.js';
import { type Found, named, type SecretSource, tagsAsJson, valuesOf } from './source.js';

const entryOf = ({ Tags, CreatedDate }: SecretListEntry) => ({
  owner: tagIn(Tags, OWNER_TAG),
  createdAt: CreatedDate?.getTime(),
});

/**
 * Secrets Manager also lists secrets whose tags only start like the query's. Another namespace's secret of that sort is
 * left out and not refused, so that a tenant cannot spell out its tags.
 */
async function ownAmongTagged(tenant: Occupant, listed: SecretListEntry[], { path = '', tags = {} }: Find) {
  if (path.startsWith('!'))
    refuse('the store has no credentials of its own, so its path cannot start with "!". Remove that');
  const own: SecretListEntry[] = [];
  for (const secret of listed) {
    const objection = await objectionToSecret(tenant, secret.Name ?? '', entryOf(secret));
    if (!objection || objection.isOfEarlierNamespace) own.push(secret);
    else if (Object.entries(tags).every(([key, value]) => tagIn(secret.Tags, key) === value))
      refuseSharedTags('secrets');
  }
  return own.filter(({ Name = '' }) => Name.startsWith(path));
}

export class SecretsManagerSource implements SecretSource {
  /** `tenant` is given if the client has the function's identity. Only that namespace's secrets are then read. */
  constructor(
    private readonly client: SecretsManagerClient,
    private readonly prefix: string,
    private readonly tenant?: Occupant,
  ) {}

  async get({ key, version, metadataPolicy }: RemoteRef): Promise<Bytes | undefined> {
    const id = this.prefix + key;
    if (!this.tenant && metadataPolicy !== 'Fetch') return this.value(id, version);
    const secret = await this.describe(id);
    if (metadataPolicy !== 'Fetch') return secret?.ARN && this.value(secret.ARN, version);
    const { Tags = [] } = secret ?? refuse(`the secret ${id} does not exist. Create it, or correct the key`);
    return tagsAsJson(Tags.map(({ Key = '', Value = '' }) => [Key, Value]));
  }

  async find(query: Find): Promise<Found> {
    const { path, name, tags = {} } = query;
    if (!name && Object.keys(tags).length === 0) refuse('find has neither a name nor tags. Add one of them');
    const isLimitedByTags = this.tenant && (await checkScope(this.tenant, 'secrets', query)) === 'tags';
    const filters = Object.entries(tags).flatMap(([key, value]): Filter[] => [
      { Key: 'tag-key', Values: [key] },
      { Key: 'tag-value', Values: [value] },
    ]);
    if (path !== undefined && !isLimitedByTags) filters.push({ Key: 'name', Values: [path] });
    const input = { Filters: filters.length > 0 ? filters : undefined };
    const pages = await collect(paginateListSecrets({ client: this.client, pageSize: 100 }, input));
    const listed = pages.flatMap(({ SecretList = [] }) => SecretList);
    const candidates = isLimitedByTags ? await ownAmongTagged(this.tenant, listed, query) : listed;
    const matches = named(candidates, query, ({ Name = '' }) => Name);
    for (const secret of matches)
      if (this.tenant && (await objectionToSecret(this.tenant, secret.Name ?? '', entryOf(secret))))
        refuseEarlier('secrets');

    // With a path or with tags alone, the operator reads in batches, which leave out what the role may not read.
    const isBatch = path !== undefined || !name;
    const skipped = ignoring(...(isBatch && !this.tenant ? ['AccessDeniedException'] : []));
    return valuesOf(
      matches.map(({ Name = '' }) => Name),
      (id) => this.value(id).catch(skipped),
    );
  }

  /** The name that is checked is the one that Secrets Manager reports, however the key spells it. */
  private async describe(SecretId: string): Promise<SecretListEntry | undefined> {
    const secret = await this.client.send(new DescribeSecretCommand({ SecretId })).catch(ignoreMissing);
    const name = secret?.Name ?? nameOf({ secretId: SecretId });
    const objection = this.tenant && (await objectionToSecret(this.tenant, name, secret && entryOf(secret)));
    return objection ? refuse(`the store has no credentials of its own. ${asClause(objection.message)}`) : secret;
  }

  private async value(SecretId: string, version?: string): Promise<Bytes | undefined> {
    const which = version?.startsWith('uuid/')
      ? { VersionId: version.slice('uuid/'.length) }
      : { VersionStage: version || 'AWSCURRENT' };
    const found = await this.client
      .send(new GetSecretValueCommand({ SecretId, ...which }))
      .catch((error) =>
        isInvalidState(error) ? refuse('the secret is scheduled for deletion. Restore it') : ignoreMissing(error),
      );
    return found && bytesOf(found.SecretString ?? found.SecretBinary ?? '');
  }
}
