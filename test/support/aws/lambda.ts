import { arnOf } from '../../../sandbox/aws/account.js';
import { OWNER_TAG } from '../../../shared/ownership.js';
import { found, refusal } from './operations.js';

const notFound = (what) => ['ResourceNotFoundException', `${what} not found`, 404];

/** Users' functions, each with the alias "live". */
export function lambda() {
  const functions = new Map();
  const existing = (name) => found(functions.get(name.split(':').at(-1)), ...notFound('Function'));
  const versionOf = (name, number) => found(existing(name).versions[number - 1], ...notFound('Version'));
  const aliasOf = (name, alias) => found(existing(name).aliases[alias], ...notFound('Alias'));

  function publish(name, { owner, tags }) {
    const aliases = { live: { FunctionVersion: '1', RevisionId: '1' } };
    const Tags = { ...(owner && { [OWNER_TAG]: owner }), ...tags };
    if (!functions.has(name))
      functions.set(name, { Tags, aliases, versions: [], Role: arnOf('iam', 'role/user-function') });
    const { versions, Role } = existing(name);
    return String(versions.push({ Version: String(versions.length + 1), State: 'Active', Role }));
  }

  const operations = {
    ListTags: ({ Resource }) => ({ Tags: existing(Resource).Tags }),
    TagResource: ({ Resource, Tags }) => void Object.assign(existing(Resource).Tags, Tags),
    GetFunctionConfiguration: ({ FunctionName, Qualifier }) => versionOf(FunctionName, Qualifier),
    UpdateFunctionConfiguration: ({ FunctionName, Role }) => void (existing(FunctionName).Role = Role),
    ListVersionsByFunction: ({ FunctionName }) => ({
      Versions: [{ Version: '$LATEST' }, ...existing(FunctionName).versions],
    }),
    GetAlias: ({ FunctionName, Name }) => structuredClone(aliasOf(FunctionName, Name)),
    UpdateAlias({ FunctionName, Name, FunctionVersion, RoutingConfig, RevisionId }) {
      const alias = aliasOf(FunctionName, Name);
      if (RevisionId && RevisionId !== alias.RevisionId)
        throw refusal('PreconditionFailedException', 'The alias has changed since that revision.', 412);
      const others = Object.keys(RoutingConfig?.AdditionalVersionWeights ?? {});
      if (others.length > 1 || others.includes(FunctionVersion))
        throw refusal('InvalidParameterValueException', 'An alias routes to at most one other version.');
      for (const number of [FunctionVersion, ...others]) if (number !== '$LATEST') versionOf(FunctionName, number);
      Object.assign(alias, {
        FunctionVersion,
        RoutingConfig: structuredClone(RoutingConfig),
        RevisionId: String(Number(alias.RevisionId) + 1),
      });
    },
    GetFunctionConcurrency: ({ FunctionName }) => ({
      ReservedConcurrentExecutions: existing(FunctionName).concurrency,
    }),
    PutFunctionConcurrency: ({ FunctionName, ReservedConcurrentExecutions }) =>
      void (existing(FunctionName).concurrency = ReservedConcurrentExecutions),
    DeleteFunctionConcurrency: ({ FunctionName }) => void (existing(FunctionName).concurrency = undefined),
  };
  return { publish, operations };
}
