import { Command } from 'commander';
import { outputOption } from '../arguments.js';

export interface CommonOptions {
  url?: string;
  output?: 'json' | 'yaml';
  watch?: boolean;
  cluster?: string;
  namespace?: string;
}

/** A command that calls the API. */
export const apiCommand = (name: string, description: string, moreFormats: string[] = []): Command =>
  new Command(name)
    .description(description)
    .option('--url <url>', 'the API (default: $OUTRIGGER_URL)')
    .addOption(outputOption(moreFormats));

export const withPlace = (command: Command): Command =>
  command.option('--cluster <alias>', 'which cluster').option('-n, --namespace <name>', 'which namespace');

export const withWatch = (command: Command): Command =>
  command.option('-w, --watch', 'print again whenever it changes');
