import { randomUUID } from 'node:crypto';
import type { APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import type { Stacks } from '../cloudformation/stacks.js';
import { type Incoming, jsonReply, type Route } from '../host/network.js';
import { arnOf } from './account.js';
import type { Iam } from './iam.js';
import { type Lambda, Throttled } from './lambda.js';
import { signatureOf } from './signature.js';

interface RouteProperties {
  ApiId: string;
  RouteKey: string;
  AuthorizationType?: string;
  Target: string;
}

function callerOf(request: Incoming, iam: Iam): string | undefined {
  const [, credential = '', signed = '', signature] =
    /Credential=(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)/.exec(request.headers.authorization ?? '') ?? [];
  const [keyId = '', ...scope] = credential.split('/');
  const identity = iam.identify(keyId);
  if (!identity || scope[2] !== 'execute-api' || identity.keys.sessionToken !== request.headers['x-amz-security-token'])
    return undefined;
  const headers = Object.fromEntries(signed.split(';').map((name) => [name, request.headers[name] ?? '']));
  const expected = signatureOf(
    { ...request, headers, scope, date: request.headers['x-amz-date'] ?? '' },
    identity.keys.secretAccessKey,
  );
  return expected === signature ? identity.principal : undefined;
}

/** An HTTP API: the deployed routes, IAM authorization, and a Lambda proxy with payloads of version 2. */
export function apiGateway(stacks: Stacks, iam: Iam, lambda: Lambda): Route {
  return async (request) => {
    const { method, url, body } = request;
    const routeKey = `${method} ${url.pathname}`;
    const route = stacks
      .all<RouteProperties>('AWS::ApiGatewayV2::Route')
      .find(({ properties }) => properties.RouteKey === routeKey)?.properties;
    if (!route) return jsonReply({ message: 'Not Found' }, 404);

    const isGuarded = route.AuthorizationType === 'AWS_IAM';
    const userArn = isGuarded ? callerOf(request, iam) : undefined;
    const need = {
      action: 'execute-api:Invoke',
      resource: arnOf('execute-api', `${route.ApiId}/$default/${method}${url.pathname}`),
    };
    if (isGuarded && !(userArn && iam.allows(userArn, need))) return jsonReply({ message: 'Forbidden' }, 403);

    const target = stacks
      .all<{ IntegrationUri: string }>('AWS::ApiGatewayV2::Integration')
      .find(({ name }) => route.Target.endsWith(`/${name}`));
    const functionArn = target?.properties.IntegrationUri ?? '';
    const isPermitted = stacks
      .all<{ FunctionName: string; Principal: string }>('AWS::Lambda::Permission')
      .some(
        ({ properties }) =>
          properties.FunctionName === functionArn && properties.Principal === 'apigateway.amazonaws.com',
      );
    const event = {
      version: '2.0',
      routeKey,
      rawPath: url.pathname,
      queryStringParameters: url.search
        ? Object.fromEntries([...url.searchParams.keys()].map((name) => [name, url.searchParams.getAll(name).join()]))
        : undefined,
      requestContext: { requestId: randomUUID(), authorizer: userArn && { iam: { userArn } } },
      body: body.length > 0 ? body.toString('base64') : undefined,
      isBase64Encoded: body.length > 0,
    };
    const result = isPermitted ? await lambda.invoke(functionArn, event).catch((error: unknown) => error) : undefined;
    if (result instanceof Throttled) return jsonReply({ message: 'Service Unavailable' }, 503);
    if (result instanceof Error) console.log(result);
    if (!result || result instanceof Error) return jsonReply({ message: 'Internal Server Error' }, 500);
    const { statusCode = 200, headers, body: text } = result as APIGatewayProxyStructuredResultV2;
    return { status: statusCode, headers: headers as Record<string, string>, body: text };
  };
}
