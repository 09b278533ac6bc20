import {
  GetAliasCommand,
  GetFunctionConcurrencyCommand,
  LambdaClient,
  UpdateAliasCommand,
} from '@aws-sdk/client-lambda';
import { awsClient } from './aws/client.js';
import { world } from './worlds/current.js';

export const lambda = awsClient(LambdaClient);

/** A user's Lambda function, whose alias "live" is at version 1. Gives its name. */
export async function createFunction(owner, tags = {}) {
  const name = world().newName('function');
  await world().publishVersion(name, { owner, tags });
  return name;
}

export const concurrencyOf = async (FunctionName) =>
  (await lambda.send(new GetFunctionConcurrencyCommand({ FunctionName }))).ReservedConcurrentExecutions;

/** The alias's version, and the weights of any other. */
export async function aliasOf(FunctionName) {
  const { FunctionVersion, RoutingConfig } = await lambda.send(new GetAliasCommand({ FunctionName, Name: 'live' }));
  return { version: FunctionVersion, ...RoutingConfig?.AdditionalVersionWeights };
}

export const setAlias = (FunctionName, FunctionVersion, AdditionalVersionWeights = {}) =>
  lambda.send(
    new UpdateAliasCommand({
      FunctionName,
      Name: 'live',
      FunctionVersion,
      RoutingConfig: { AdditionalVersionWeights },
    }),
  );
