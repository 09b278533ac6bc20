import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { ResponseOf } from '../../functions/api-routes.js';
import { hasEnded, runbookRuns, runbooks, type RunStatus } from '../../functions/containment/definition.js';
import { UserError } from '../../shared/errors.js';
import { parseDuration } from '../../shared/time/duration.js';
import { milliseconds, parameterOption } from '../arguments.js';
import { EXIT, ExitError } from '../exit.js';
import { plain } from '../text.js';
import { type Address, addressIn } from './address.js';
import { Api } from './client.js';
import { apiCommand, type CommonOptions, withPlace } from './command.js';
import { describeLines } from './format.js';
import { show, showMessage } from './output.js';

type Options = CommonOptions & { reason?: string; wait?: boolean; timeout?: number };

const runCommand = (name: string, description: string) =>
  withPlace(apiCommand(name, description))
    .option('--reason <text>', 'for the audit trail')
    .option('--wait', 'wait until the run has ended, and show its timeline')
    .option('--timeout <duration>', 'how long to wait (default: 30m)', milliseconds);

export const runCommands = (): Command[] => [
  runCommand('run', 'run a Runbook')
    .argument('<runbook>', 'the name of the Runbook')
    .addOption(parameterOption())
    .option('--dry-run', 'show the steps and their targets, and change nothing')
    .action(run),
  runCommand('undo', 'undo what a run did, beginning with its last step')
    .argument('<run>', 'the name of the RunbookRun')
    .action(ending('undo', ['Undone', 'Cancelled'])),
  runCommand('resolve', "release a run's holds and keep its other changes, once the fix is in Git")
    .argument('<run>', 'the name of the RunbookRun')
    .action(ending('resolve', ['Resolved'])),
  withPlace(apiCommand('evidence', 'show the logs, Events and pods that a run saved before its first step'))
    .argument('<run>', 'the name of the RunbookRun')
    .option('--reason <text>', 'for the audit trail')
    .action(evidence),
];

async function run(
  word: string,
  options: Options & { param?: Record<string, string>; dryRun?: boolean },
): Promise<void> {
  const { param: parameters, dryRun, reason } = options;
  const api = await Api.at(options.url);
  const address = await addressIn(api, runbooks, word, options);
  const answer = await api.call('run', { ...address, parameters, dryRun, reason });
  if (!options.wait && !dryRun) return showMessage(answer, options);
  console.error(plain(answer.message));
  await follow(api, { ...address, kind: runbookRuns.kind, name: answer.run }, ['Succeeded', 'DryRun'], options);
}

/** A command that makes a run end again, in one of the phases `good`. */
function ending(route: 'undo' | 'resolve', good: string[]) {
  return async (word: string, options: Options): Promise<void> => {
    const api = await Api.at(options.url);
    const address = await addressIn(api, runbookRuns, word, options);
    const full = { ...address, kind: runbookRuns.kind };
    const before = options.wait ? endingsOf(await api.call('resource', full)) : 0;
    const answer = await api.call(route, { ...address, reason: options.reason });
    if (!options.wait) return showMessage(answer, options);
    console.error(plain(answer.message));
    await follow(api, full, good, options, before);
  };
}

async function evidence(word: string, options: Options): Promise<void> {
  const api = await Api.at(options.url);
  const address = await addressIn(api, runbookRuns, word, options);
  const fetch = () => api.call('evidence', { ...address, reason: options.reason });
  await show({ fetch, lines: evidenceLines }, options);
}

const section = (title: string, lines: string[]): string[] =>
  lines.length > 0 ? ['', `${title}:`, ...lines.map((line) => `  ${line}`)] : [];

const evidenceLines = ({ recordedAt, subjects }: ResponseOf<'evidence'>): string[] => [
  `Recorded at ${recordedAt}.`,
  ...subjects.flatMap(({ subject, lastChanges, pods, events, logs }) => [
    ...section(subject, lastChanges),
    ...section(
      'Pods',
      pods.map(({ name, node, state }) => `${name}${node ? ` on ${node}` : ''}: ${state}`),
    ),
    ...section(
      'Events',
      events.map(({ time, type, reason, on, message }) => [time, type, reason, `${on}:`, message].join(' ')),
    ),
    ...logs.flatMap(({ pod, container, previous, lines, error }) =>
      section(
        `Log of ${pod}/${container}${previous ? ', before its last restart' : ''}`,
        lines ?? [`The log could not be read: ${error}`],
      ),
    ),
  ]),
];

const statusOf = ({ status }: ResponseOf<'resource'>) => (status ?? {}) as Partial<RunStatus>;

/** How many times the run has ended. An undo ends it again. */
const endingsOf = (view: ResponseOf<'resource'>): number =>
  statusOf(view).timeline?.filter(({ message }) => hasEnded(message.split('.')[0])).length ?? 0;

/** Waits until the run ends one more time, and then shows it. */
async function follow(api: Api, address: Address, good: string[], options: Options, endings = 0): Promise<void> {
  const end = performance.now() + (options.timeout ?? parseDuration('30m'));
  async function fetch(): Promise<ResponseOf<'resource'>> {
    for (let pause = 250; ; pause = Math.min(2 * pause, 2000)) {
      await sleep(pause);
      const view = await api.call('resource', address).catch((error: unknown) => {
        if (!(error instanceof ExitError && error.exitCode === EXIT.notFound)) throw error;
      });
      if (view && hasEnded(statusOf(view).phase) && endingsOf(view) > endings) return view;
      if (performance.now() > end)
        throw new UserError(
          `The run ${address.name} has not ended, and goes on. ${view?.resource.message ?? 'Its Runbook has not started it yet.'}`,
        );
    }
  }
  await show(
    { fetch, lines: describeLines, isUnhealthy: (view) => !good.includes(statusOf(view).phase ?? '') },
    options,
  );
}
