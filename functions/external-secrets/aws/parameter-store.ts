import type { ParameterStringFilter } from '@aws-sdk/client-ssm';
import { ignoring } from '../../../shared/aws/errors.js';
import type { Occupant } from '../../../shared/ownership.js';
import { asClause } from '../../../shared/words.js';
import { objectionToParameter } from '../../secrets/access.js';
import type { ParameterMetadata, ParameterStore } from '../../secrets/parameters.js';
import { type Bytes, bytesOf } from '../go/bytes.js';
import { refuse } from '../refusal.js';
import type { Find, RemoteRef } from '../secret/spec.js';
import { checkScope, refuseEarlier, refuseSharedTags } from './scope.js';
import { type Found, named, type SecretSource, tagsAsJson, valuesOf } from './source.js';

const tagFilter = (key: string, Values: string[]): ParameterStringFilter => ({
  Key: `tag:${key}`,
  Option: 'Equals',
  Values,
});

const pathFilters = (path = '/'): ParameterStringFilter[] =>
  path === '/' ? [] : [{ Key: 'Path', Option: 'Recursive', Values: [path.replace(/\/$/, '')] }];

export class ParameterSource implements SecretSource {
  /** `tenant` is given if the client has the function's identity. Only that namespace's parameters are then read. */
  constructor(
    private readonly parameters: ParameterStore,
    private readonly prefix: string,
    private readonly tenant?: Occupant,
  ) {}

  async get({ key, version, metadataPolicy }: RemoteRef): Promise<Bytes | undefined> {
    const { parameters } = this;
    const id = `${this.prefix}${key}${version ? `:${version}` : ''}`;
    const name = id.replace(/^arn:(?:[^:]*:){4}parameter(?:\/(?!.*\/))?|:[^:]*$/g, '');
    await this.checkAccess(name);
    if (metadataPolicy === 'Fetch') {
      const tags =
        (await parameters.tagsOf(id)) ?? refuse(`the parameter ${id} does not exist. Create it, or correct the key`);
      if (this.tenant) await this.checkAccess(name, (await parameters.read([name])).get(name));
      return tagsAsJson(tags);
    }
    const found = await parameters.get(id);
    if (found) await this.checkAccess(name, found);
    return found && bytesOf(found.value);
  }

  /** As in the operator, tags count only if there is no name. */
  async find(query: Find): Promise<Found> {
    const { parameters, tenant } = this;
    const { path, name, tags } = query;
    if (!name && !tags) refuse('find has neither a name nor tags. Add one of them');
    const isLimitedByTags = tenant && (await checkScope(tenant, 'parameters', query)) === 'tags';
    const all =
      name && !tenant ? await parameters.getBelow(path ?? '/').catch(ignoring('AccessDeniedException')) : undefined;
    if (all) {
      const matches = named(all, query, (each) => each.name);
      return new Map(matches.map((each) => [each.name, bytesOf(each.value)]));
    }

    const tagFilters = Object.entries((!name && tags) || {}).map(([key, value]) => tagFilter(key, [value]));
    const tagged = isLimitedByTags ? await parameters.describe(tagFilters) : [];
    for (const { name: id } of tagged)
      if (tenant && (await objectionToParameter(tenant, id, undefined, () => parameters.ownerOf(id))))
        refuseSharedTags('parameters');
    const matches = named(await parameters.describe([...tagFilters, ...pathFilters(path)]), query, (each) => each.name);
    for (const each of matches)
      if (tenant && (await objectionToParameter(tenant, each.name, each, () => parameters.ownerOf(each.name))))
        refuseEarlier('parameters');
    return valuesOf(
      matches.map((each) => each.name),
      async (id) => parameters.get(id).then((found) => found && bytesOf(found.value)),
    );
  }

  private async checkAccess(name: string, entry?: ParameterMetadata): Promise<void> {
    const { tenant, parameters } = this;
    const objection = tenant && (await objectionToParameter(tenant, name, entry, () => parameters.ownerOf(name)));
    if (objection) refuse(`the store has no credentials of its own. ${asClause(objection)}`);
  }
}
