import { randomUUID } from 'node:crypto';
import type { APIGatewayProxyEventV2WithIAMAuthorizer, APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import { messageOf } from '../../shared/errors.js';
import { record } from './audited.js';
import * as backups from './backups.js';
import { clusters } from './clusters.js';
import * as commands from './commands.js';
import { ApiError, type Backend, type Call, type Operation } from './context.js';
import { pathOfRoute, type ResponseOf, type RouteName, ROUTES } from './definition.js';
import * as databases from './databases.js';
import * as doctor from './doctor.js';
import { MAX_BODY_BYTES } from './limits.js';
import * as operators from './operators.js';
import * as queries from './queries.js';
import * as releases from './releases.js';
import * as runs from './runs.js';
import { slo } from './slo.js';
import { usage } from './usage.js';

export type ApiRequest = APIGatewayProxyEventV2WithIAMAuthorizer;

const OPERATIONS: { [Name in RouteName]: Operation<Name> } = {
  clusters,
  slo,
  usage,
  ...queries,
  ...commands,
  ...runs,
  ...releases,
  ...databases,
  ...backups,
  ...operators,
  ...doctor,
};

/** Answers one request. Every failure is JSON with a cause. */
export async function respond(request: ApiRequest, backend: Backend): Promise<APIGatewayProxyStructuredResultV2> {
  const correlationId = randomUUID();
  const caller = request.requestContext.authorizer?.iam?.userArn;
  const telemetry = backend.telemetry.with({ correlation_id: correlationId, route: request.routeKey, caller });
  const reply = (statusCode: number, body: unknown) => ({
    statusCode,
    headers: { 'content-type': 'application/json', 'cache-control': 'no-store', 'x-correlation-id': correlationId },
    body: JSON.stringify(body),
  });

  telemetry.count('ApiRequests');
  let errors = 0;
  try {
    if (!caller) throw new ApiError(403, 'Unauthenticated', 'The route has lost its IAM authorizer. Deploy again.');
    return reply(200, await dispatch(request, { ...backend, telemetry, caller, correlationId }));
  } catch (error) {
    if (error instanceof ApiError) return reply(error.status, { error: { code: error.code, message: error.message } });
    errors = 1;
    telemetry.error('The request failed', { error: messageOf(error) });
    return reply(500, {
      error: { code: 'InternalError', message: `${messageOf(error)} (correlation id ${correlationId})` },
    });
  } finally {
    telemetry.count('ApiErrors', errors);
  }
}

async function dispatch(request: ApiRequest, call: Call): Promise<ResponseOf<RouteName>> {
  const name = (Object.keys(ROUTES) as RouteName[]).find(
    (each) => `${ROUTES[each].method} ${pathOfRoute(each)}` === request.routeKey,
  );
  if (!name) throw new ApiError(404, 'UnknownRoute', `There is no route ${request.routeKey}.`);
  const isAction = ROUTES[name].method === 'POST';
  let input: { cluster?: string } | undefined;
  try {
    input = inputOf(name, isAction ? bodyOf(request) : (request.queryStringParameters ?? {}));
    const result = await (OPERATIONS[name] as (input: object, call: Call) => Promise<ResponseOf<RouteName>>)(
      input,
      call,
    );
    if (isAction) call.telemetry.info(`Took the command ${name}`);
    return result;
  } catch (error) {
    if (isAction && error instanceof ApiError) {
      const cluster = call.clusters.find(({ alias }) => alias === input?.cluster)?.alias;
      await record({ cluster }, { action: name, error: error.message }, 'Refused', call);
    }
    throw error;
  }
}

function bodyOf({ body = '', isBase64Encoded }: ApiRequest): unknown {
  const bytes = Buffer.from(body, isBase64Encoded ? 'base64' : 'utf8');
  if (bytes.length > MAX_BODY_BYTES)
    throw new ApiError(413, 'BodyTooLarge', `A body has at most ${MAX_BODY_BYTES} bytes.`);
  try {
    return JSON.parse(new TextDecoder().decode(bytes) || '{}');
  } catch {
    throw new ApiError(400, 'InvalidRequest', 'The body is not JSON.');
  }
}

function inputOf(name: RouteName, given: unknown): object {
  const { request } = ROUTES[name];
  const { data, error } = request.safeParse(given);
  if (data) return data;
  const problems = error.issues.map(({ path, message }) => `${path.length > 0 ? `${path.join('.')}: ` : ''}${message}`);
  throw new ApiError(
    400,
    'InvalidRequest',
    `${problems.join('; ').slice(0, 500)}. It takes: ${Object.keys(request.shape).join(', ') || 'nothing'}.`,
  );
}
