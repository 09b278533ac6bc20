import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import type { ChannelView } from '../../functions/api-routes.js';
import { milliseconds } from '../arguments.js';
import { table } from '../text.js';
import { Api } from './client.js';
import { apiCommand, type CommonOptions } from './command.js';
import { show } from './output.js';

interface Result extends Pick<ChannelView, 'name' | 'service'> {
  outcome: 'accepted' | 'failed' | 'no answer';
  error?: string;
}

const NO_ANSWER = 'The notifier has not reported. Look at its log, and run outrigger doctor.';

export const notifyCommand = (): Command =>
  new Command('notify')
    .description('check the routes to chat and paging')
    .addCommand(
      apiCommand('test', 'send a test message to each route; PagerDuty gets an incident that is resolved at once')
        .argument('[route]', "one route's name (default: all)")
        .option('--timeout <duration>', 'how long to wait for the channels', milliseconds, 60_000)
        .action(test),
    );

function resultOf({ name, service, test, error }: ChannelView, id: string): Result {
  if (test?.id !== id) return { name, service, outcome: 'no answer', error: error ?? NO_ANSWER };
  return { name, service, outcome: test.error ? 'failed' : 'accepted', error: test.error };
}

const linesOf = ({ routes }: { routes: Result[] }): string[] => [
  ...table([
    ['ROUTE', 'SERVICE', 'RESULT', 'CAUSE'],
    ...routes.map(({ name, service, outcome, error }) => [name, service, outcome, error]),
  ]),
  '',
  'Check that each accepted message has arrived. Teams and PagerDuty accept one before they know where it goes.',
];

async function test(route: string | undefined, options: CommonOptions & { timeout: number }): Promise<void> {
  const api = await Api.at(options.url);
  async function fetch() {
    const { correlationId } = await api.call('testChannels', { route });
    const end = performance.now() + options.timeout;
    for (;;) {
      await sleep(400);
      const { channels } = await api.call('channels', {});
      const routes = channels
        .filter(({ name }) => name === (route ?? name))
        .map((each) => resultOf(each, correlationId));
      if (routes.every(({ outcome }) => outcome !== 'no answer') || performance.now() > end) return { routes };
    }
  }
  await show(
    { fetch, lines: linesOf, isUnhealthy: ({ routes }) => routes.some(({ outcome }) => outcome !== 'accepted') },
    options,
  );
}
