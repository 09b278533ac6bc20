import type { ChildProcess } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { packageRoot } from '../../cdk/bundles.js';
import type { SandboxClock } from '../clock.js';
import type { Provider } from '../cloudformation/resources.js';
import { hasEnded, type Processes } from '../host/processes.js';
import { arnOf } from './account.js';
import type { Iam } from './iam.js';
import type { Completion, Invocation } from './lambda-runtime.js';

interface FunctionProperties {
  Runtime: string;
  Handler: string;
  Role: string;
  Timeout: number;
  MemorySize: number;
  Code: { S3Key: string };
  Environment?: { Variables: Record<string, string> };
}

interface DeployedFunction extends FunctionProperties {
  name: string;
  /** Warm instances that are free. */
  idle: ChildProcess[];
}

export interface LambdaOptions {
  processes: Processes;
  node: string;
  iam: Iam;
  clock: SandboxClock;
  assemblyFolder: string;
  endpoint: string;
  traceAddress: string;
}

/** What a function has used. */
export interface Usage {
  invocations: number;
  messages: number;
  gibSeconds: number;
  /** The most memory that any instance has had. */
  peakKiB: number;
  nodeVersion?: string;
}

export class Throttled extends Error {}

const bundleOf = ({ Handler }: FunctionProperties): string => Handler.split('.')[0] ?? '';

/** Runs each function's bundle in processes of its own, with its template's variables and its role's keys. */
export class Lambda {
  /**
   * By bundle name, the number of further writes after which to kill the function. An entry is removed after the kill.
   */
  readonly writesToLive = new Map<string, number>();
  /** By bundle name. */
  readonly usage: Record<string, Usage> = {};
  /** How many invocations the account may have at once. A new account has 10. */
  quota = 1000;
  private running = 0;
  private readonly functions = new Map<string, DeployedFunction>();

  constructor(private readonly options: LambdaOptions) {}

  readonly function: Provider<FunctionProperties> = {
    put: ({ name, properties }) => {
      this.retire(name);
      this.functions.set(name, { ...properties, name, idle: [] });
      return { Ref: name, Arn: arnOf('lambda', `function:${name}`) };
    },
    remove: ({ name }) => this.retire(name),
  };

  roleOf(nameOrArn: string): string {
    return this.find(nameOrArn).Role;
  }

  async invoke(nameOrArn: string, event: unknown): Promise<unknown> {
    if (this.running >= this.quota) throw new Throttled("Rate exceeded: the account's concurrency is all in use.");
    this.running += 1;
    try {
      return await this.run(this.find(nameOrArn), event);
    } finally {
      this.running -= 1;
    }
  }

  private async run(target: DeployedFunction, event: unknown): Promise<unknown> {
    const instance = target.idle.pop() ?? this.start(target);
    if (hasEnded(instance)) return this.run(target, event);

    const bundle = bundleOf(target);
    const invocation = { ...this.invocationOf(target), event, writesToLive: this.writesToLive.get(bundle) };
    const timer = setTimeout(() => instance.kill('SIGKILL'), invocation.timeout);
    const start = performance.now();
    const completion = await new Promise<Completion | undefined>((resolve) => {
      const died = () => resolve(undefined);
      instance.once('exit', died).once('message', (message: Completion) => {
        instance.off('exit', died);
        resolve(message);
      });
      instance.send(invocation);
    });
    clearTimeout(timer);

    if (!completion) {
      this.writesToLive.delete(bundle);
      throw new Error(`The ${bundle} function was killed.`);
    }
    this.meter(target, event, performance.now() - start, completion);
    if (completion.peakKiB > target.MemorySize * 1024) {
      instance.kill('SIGKILL');
      throw new Error(`Runtime.OutOfMemory: the ${bundle} function used more than its ${target.MemorySize} MiB.`);
    }
    const remaining = this.writesToLive.get(bundle);
    if (remaining && invocation.writesToLive) this.writesToLive.set(bundle, Math.max(1, remaining - completion.writes));
    if (this.functions.get(target.name) === target) target.idle.push(instance);
    else instance.kill('SIGKILL');
    if (completion.error !== undefined) throw new Error(`The ${bundle} function failed: ${completion.error}`);
    return completion.result;
  }

  private meter(
    target: DeployedFunction,
    event: unknown,
    milliseconds: number,
    { peakKiB, nodeVersion }: Completion,
  ): void {
    const usage = (this.usage[bundleOf(target)] ??= { invocations: 0, messages: 0, gibSeconds: 0, peakKiB: 0 });
    usage.nodeVersion = nodeVersion;
    usage.invocations += 1;
    usage.messages += (event as { Records?: unknown[] } | undefined)?.Records?.length ?? 0;
    usage.gibSeconds += (milliseconds / 1000) * (target.MemorySize / 1024);
    usage.peakKiB = Math.max(usage.peakKiB, peakKiB);
  }

  private invocationOf({ name, Timeout, MemorySize }: DeployedFunction): Omit<Invocation, 'event'> {
    const hex = (bytes: number) => randomBytes(bytes).toString('hex');
    return {
      timeout: Timeout * 1000,
      clockOffset: this.options.clock.offset,
      traceHeader: `Root=1-${Math.floor(Date.now() / 1000).toString(16)}-${hex(12)};Parent=${hex(8)};Sampled=1`,
      context: {
        awsRequestId: randomUUID(),
        functionName: name,
        functionVersion: '$LATEST',
        invokedFunctionArn: arnOf('lambda', `function:${name}`),
        memoryLimitInMB: String(MemorySize),
      },
    };
  }

  private start(target: DeployedFunction): ChildProcess {
    const { processes, node, iam, assemblyFolder, endpoint, traceAddress } = this.options;
    const { accessKeyId, secretAccessKey, sessionToken = '' } = iam.keysFor(target.Role);
    const env = {
      ...target.Environment?.Variables,
      _HANDLER: target.Handler,
      LAMBDA_TASK_ROOT: join(assemblyFolder, `asset.${target.Code.S3Key.replace(/\.zip$/, '')}`),
      TZ: 'UTC',
      AWS_EXECUTION_ENV: `AWS_Lambda_${target.Runtime}`,
      AWS_LAMBDA_FUNCTION_NAME: target.name,
      AWS_LAMBDA_INITIALIZATION_TYPE: 'on-demand',
      AWS_XRAY_DAEMON_ADDRESS: traceAddress,
      AWS_REGION: iam.environmentOf(target.Role).region,
      AWS_ENDPOINT_URL: endpoint,
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
      AWS_SESSION_TOKEN: sessionToken,
    };
    const runtime = join(packageRoot(), 'dist/sandbox/aws/lambda-runtime.js');
    // As Lambda's Node runtime does, give a tenth of the memory to the two semi-spaces, and the rest to the old space.
    const young = Math.floor(target.MemorySize / 10);
    const flags = [
      `--max-semi-space-size=${Math.floor(young / 2)}`,
      `--max-old-space-size=${target.MemorySize - young}`,
    ];
    return processes.start(bundleOf(target), [node, ...flags, runtime], { env, ipc: true });
  }

  logFiles(): string[] {
    return [...this.functions.values()].map((each) => this.options.processes.logOf(bundleOf(each)));
  }

  private find(nameOrArn: string): DeployedFunction {
    const found = this.functions.get(nameOrArn.split(':').at(-1) ?? '');
    if (!found) throw new Error(`There is no function ${nameOrArn}.`);
    return found;
  }

  private retire(name: string): void {
    for (const instance of this.functions.get(name)?.idle ?? []) instance.kill('SIGKILL');
    this.functions.delete(name);
  }
}
