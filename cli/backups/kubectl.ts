import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { hasEnded } from '../../functions/backups/definition.js';
import { readyOf } from '../../shared/engine/conditions.js';
import type { Kind, Resource } from '../../shared/engine/kind.js';
import { UserError } from '../../shared/errors.js';
import { GROUP } from '../../shared/names.js';
import { MINUTE } from '../../shared/time/duration.js';
import { EXIT, ExitError } from '../exit.js';
import { plain } from '../text.js';

// Backups and Restores are created with the user's own rights in the cluster. Through the API, a policy in IAM
// would be a way to read and write every object.

export interface KubeOptions {
  context?: string;
  namespace?: string;
  /** In milliseconds. */
  timeout?: number;
}

export const withContext = (command: Command): Command =>
  command
    .option('--context <name>', "kubectl's context (default: the current one)")
    .option(
      '-n, --namespace <name>',
      "where to create it (default: the context's); outrigger-system to reach across namespaces",
    );

function kubectl<T>({ context, namespace }: KubeOptions, args: string[], input = ''): Promise<T> {
  const flags = [
    '--output=json',
    ...(context ? [`--context=${context}`] : []),
    ...(namespace ? [`--namespace=${namespace}`] : []),
  ];
  return new Promise((resolve, reject) => {
    const child = execFile('kubectl', [...flags, ...args], { maxBuffer: 2 ** 24 }, (error, stdout, stderr) => {
      if (!error) return resolve(JSON.parse(stdout) as T);
      if (error.code === 'ENOENT') return reject(new UserError('This needs kubectl, which is not on the PATH.'));
      const code = /\(Forbidden\)/.test(stderr)
        ? EXIT.forbidden
        : /\((NotFound|AlreadyExists)\)/.test(stderr)
          ? EXIT.notFound
          : EXIT.failed;
      reject(new ExitError(code, stderr.trim().replace('error when creating "STDIN": ', '') || error.message));
    });
    child.stdin?.on('error', () => {}).end(input);
  });
}

export const get = <T>({ plural }: Kind, name: string, options: KubeOptions): Promise<T> =>
  kubectl(options, ['get', `${plural}.${GROUP}`, '--', name]);

export const create = <T>(
  { apiVersion, kind }: Kind,
  metadata: object,
  spec: object,
  options: KubeOptions,
): Promise<T> => kubectl(options, ['create', '--filename=-'], JSON.stringify({ apiVersion, kind, metadata, spec }));

type Running = Resource<object, { phase: string }>;

/** Tells each change of its status, until it has ended. */
export async function follow<T extends Running>(kind: Kind, { metadata }: T, options: KubeOptions): Promise<T> {
  const end = performance.now() + (options.timeout ?? 240 * MINUTE);
  let told: string | undefined;
  for (let pause = 200; ; pause = Math.min(1.5 * pause, 2000)) {
    await sleep(pause);
    // A long wait outlasts a passing failure.
    const object = await get<T>(kind, metadata.name, { ...options, namespace: metadata.namespace }).catch(
      (error: unknown) => {
        if (!(error instanceof ExitError) || error.exitCode !== EXIT.failed) throw error;
        return error.message;
      },
    );
    if (typeof object !== 'string' && hasEnded(object.status?.phase)) return object;
    const message = typeof object === 'string' ? object : readyOf(object.status?.conditions)?.message;
    if (message && message !== told) console.error(plain(message));
    told = message;
    if (performance.now() > end) throw new UserError(`The ${kind.kind} ${metadata.name} has not ended, and goes on.`);
  }
}
