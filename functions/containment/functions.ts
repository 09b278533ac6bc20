import {
  DeleteFunctionConcurrencyCommand,
  GetFunctionConcurrencyCommand,
  InvalidParameterValueException,
  type LambdaClient,
  ListTagsCommand,
  PutFunctionConcurrencyCommand,
} from '@aws-sdk/client-lambda';
import { ignoreMissing } from '../../shared/aws/errors.js';
import { StepRefused } from '../../shared/engine/plans/plan.js';
import { OWNER_TAG } from '../../shared/ownership.js';

/** The account's Lambda functions. GetFunction is avoided: it would give their code and variables too. */
export class Functions {
  constructor(
    private readonly client: LambdaClient,
    /** Any ARN in the deployment's account and Region. */
    private readonly localArn: string,
    private readonly deployment: string,
  ) {}

  /** Undefined if there is no such function. */
  async tagsOf(name: string): Promise<{ owner?: string; isOutriggers: boolean } | undefined> {
    const [, partition, , region, account] = this.localArn.split(':');
    const Resource = `arn:${partition}:lambda:${region}:${account}:function:${name}`;
    const answer = await this.client.send(new ListTagsCommand({ Resource })).catch(ignoreMissing);
    const { Tags = {} } = answer ?? {};
    // A CDK Stage puts its own name before the stack's.
    const isOutriggers = `-${Tags['aws:cloudformation:stack-name']}`.endsWith(`-${this.deployment}`);
    return answer && { owner: Tags[OWNER_TAG], isOutriggers };
  }

  /** Null if none is reserved. */
  async concurrencyOf(FunctionName: string): Promise<number | null | undefined> {
    const answer = await this.client.send(new GetFunctionConcurrencyCommand({ FunctionName })).catch(ignoreMissing);
    return answer && (answer.ReservedConcurrentExecutions ?? null);
  }

  async setConcurrency(FunctionName: string, concurrency: number | null): Promise<void> {
    try {
      if (concurrency === null) await this.client.send(new DeleteFunctionConcurrencyCommand({ FunctionName }));
      else
        await this.client.send(
          new PutFunctionConcurrencyCommand({ FunctionName, ReservedConcurrentExecutions: concurrency }),
        );
    } catch (error) {
      throw error instanceof InvalidParameterValueException ? new StepRefused(error.message) : error;
    }
  }
}
