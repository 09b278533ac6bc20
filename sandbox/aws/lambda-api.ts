import { digestOf } from '../../shared/digest.js';
import { jsonReply, type Reply } from '../host/network.js';
import { arnOf } from './account.js';
import type { Lambda } from './lambda.js';
import { awsError, type Call, type Emulator, type Service } from './service.js';
import type { AliasState, UserFunctions } from './user-functions.js';

const OPERATIONS: [RegExp, string][] = [
  [/^GET \/[\d-]+\/account-settings/, 'GetAccountSettings'],
  [/^GET \/[\d-]+\/tags\//, 'ListTags'],
  [/^GET .*\/concurrency$/, 'GetFunctionConcurrency'],
  [/^PUT .*\/concurrency$/, 'PutFunctionConcurrency'],
  [/^DELETE .*\/concurrency$/, 'DeleteFunctionConcurrency'],
  [/^GET .*\/aliases\/[^/]+$/, 'GetAlias'],
  [/^PUT .*\/aliases\/[^/]+$/, 'UpdateAlias'],
  [/^GET .*\/configuration$/, 'GetFunctionConfiguration'],
  [/^GET .*\/versions$/, 'ListVersionsByFunction'],
];

const functionIn = ({ url }: Call): string => decodeURIComponent(url.pathname.split('/')[3] ?? '*');

const aliasIn = ({ status, body }: Reply) => (status < 300 ? (JSON.parse(String(body)) as AliasState) : undefined);

/** moto neither changes an alias's revision nor checks it. */
const revisionOf = (alias: AliasState): string => digestOf([alias.FunctionVersion, alias.RoutingConfig]);

async function handleAlias(call: Call, moto: Emulator, functions: UserFunctions): Promise<Reply> {
  if (call.method === 'PUT') {
    const { RevisionId } = JSON.parse(call.body.toString()) as { RevisionId?: string };
    const present = aliasIn(await moto.forward({ ...call, method: 'GET', body: Buffer.alloc(0) }));
    if (RevisionId && present && RevisionId !== revisionOf(present))
      return awsError(412, 'PreconditionFailedException', 'The alias has changed since that revision.');
  }
  const reply = await moto.forward(call);
  const alias = aliasIn(reply);
  if (alias && call.method === 'PUT') functions.route(functionIn(call), alias);
  return alias ? jsonReply({ ...alias, RevisionId: revisionOf(alias) }) : reply;
}

/** The functions that users make, which are moto's, and never run. */
export const lambdaApi = (moto: Emulator, functions: UserFunctions, account: Pick<Lambda, 'quota'>): Service => ({
  operationOf: ({ method, url }) => OPERATIONS.find(([route]) => route.test(`${method} ${url.pathname}`))?.[1] ?? '*',
  handle(call) {
    if (call.operation === 'GetAccountSettings')
      return jsonReply({
        AccountLimit: { ConcurrentExecutions: account.quota, UnreservedConcurrentExecutions: account.quota },
      });
    return call.operation.endsWith('Alias') ? handleAlias(call, moto, functions) : moto.forward(call);
  },
  needs(call) {
    const name = functionIn(call);
    const resource = name.includes(':') ? name : arnOf('lambda', `function:${name}`);
    return [{ action: `lambda:${call.operation}`, resource }];
  },
});
