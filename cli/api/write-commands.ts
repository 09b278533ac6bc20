import type { Command } from 'commander';
import type { ResponseOf } from '../../functions/api-routes.js';
import { canaries } from '../../functions/canaries/definition.js';
import { fleetRollouts } from '../../functions/fleet/definition.js';
import { postgresClusters } from '../../functions/postgres/definition.js';
import { UserError } from '../../shared/errors.js';
import { addressIn, addressOf, kindIn } from './address.js';
import { Api } from './client.js';
import { apiCommand, type CommonOptions, withPlace } from './command.js';
import { approvalLines, rejectionLines } from './format.js';
import { show, showMessage } from './output.js';

type Options = CommonOptions & { reason?: string; for?: string; all?: boolean; override?: boolean };

const writeCommand = (name: string, description: string) =>
  apiCommand(name, description).option('--reason <text>', 'for the audit trail');

const running =
  <Argument>(call: (api: Api, argument: Argument, options: Options) => Promise<ResponseOf<'pause'>>) =>
  async (argument: Argument, options: Options): Promise<void> => {
    const api = await Api.at(options.url);
    await showMessage(await call(api, argument, options), options);
  };

/** The scope of a pause: a resource or a cluster or, if neither is given, everything. */
async function scopeOf(api: Api, words: string[], options: Options) {
  if (words.length > 0) return addressOf(api, words, options);
  if (options.namespace !== undefined)
    throw new UserError('A namespace cannot be paused. Name a resource in it, or give --cluster alone.');
  return { cluster: options.cluster };
}

/** The commands that change something. */
export const writeCommands = (): Command[] => [
  writeCommand('approve', 'approve a plan, exactly as "outrigger plans" shows it')
    .argument('<plan>', "the plan's id")
    .option('--for <duration>', 'how long the approval is valid, at most 7d (default: 24h)')
    .option('--override', 'approve it although someone has rejected it')
    .action(async (plan: string, options: Options) => {
      const api = await Api.at(options.url);
      const fetch = () =>
        api.call('approve', { plan, reason: options.reason, for: options.for, override: options.override });
      await show({ fetch, lines: approvalLines }, options);
    }),
  writeCommand('reject', 'reject a plan')
    .argument('<plan>', "the plan's id")
    .action(async (plan: string, options: Options) => {
      const api = await Api.at(options.url);
      await show({ fetch: () => api.call('reject', { plan, reason: options.reason }), lines: rejectionLines }, options);
    }),
  withPlace(
    writeCommand('pause', 'stop disruptive plans for a resource or a cluster or, if neither is named, everywhere'),
  )
    .argument('[resource...]', 'such as ocert/web')
    .option('--for <duration>', 'such as 2h (default: until resumed)')
    .option('--all', 'stop routine work too, such as renewals')
    .action(
      running(async (api, words: string[], options) =>
        api.call('pause', {
          ...(await scopeOf(api, words, options)),
          reason: options.reason,
          for: options.for,
          all: options.all,
        }),
      ),
    ),
  withPlace(writeCommand('resume', "end a pause, and close a resource's breaker"))
    .argument('[resource...]', 'such as ocert/web')
    .option('--all', 'has no effect, because a pause always ends as a whole')
    .action(
      running(async (api, words: string[], options) =>
        api.call('resume', { ...(await scopeOf(api, words, options)), reason: options.reason }),
      ),
    ),
  ...(
    [
      ['reconcile', 'reconcile a resource now'],
      ['renew', 'reissue a certificate, rotate generated values or a login, or roll over a managed root'],
    ] as const
  ).map(([name, description]) =>
    withPlace(writeCommand(name, description))
      .argument('<resource...>', 'such as ocert/web')
      .action(
        running(async (api, words: string[], options) =>
          api.call(name, { ...(await addressOf(api, words, options)), reason: options.reason }),
        ),
      ),
  ),
  ...(
    [
      ['promote', canaries, "give a Canary's new version all the traffic, with no more analysis"],
      ['failover', postgresClusters, 'promote a reader of a PostgresCluster to writer'],
    ] as const
  ).map(([name, kind, description]) =>
    withPlace(writeCommand(name, description))
      .argument('<name>', `the name of the ${kind.kind}`)
      .action(
        running(async (api, word: string, options) =>
          api.call(name, { ...(await addressIn(api, kind, word, options)), reason: options.reason }),
        ),
      ),
  ),
  ...(
    [
      ['abort', "roll back a Canary's release, or a FleetRollout's revision"],
      ['retry', 'retry a revision that was rolled back'],
    ] as const
  ).map(([name, description]) =>
    withPlace(writeCommand(name, description))
      .argument('<name>', 'the name of a Canary, or ofleet/NAME for a FleetRollout')
      .action(
        running(async (api, word: string, options) => {
          const type = kindIn([canaries, fleetRollouts], word);
          const kind = type === fleetRollouts ? 'FleetRollout' : 'Canary';
          return api.call(name, { ...(await addressIn(api, type, word, options)), kind, reason: options.reason });
        }),
      ),
  ),
];
