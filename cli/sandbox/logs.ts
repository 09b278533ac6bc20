import { setTimeout as sleep } from 'node:timers/promises';
import { entryIn, isProductLog, type LogEntry, logLines, logNames } from '../../sandbox/logs.js';
import { findStateFolder } from '../../sandbox/state.js';
import { UserError } from '../../shared/errors.js';
import { plain } from '../text.js';

/** What Powertools puts on every line. */
const ROUTINE_FIELDS = /^(timestamp|level|service|message|cold_start|function_\w+|sampling_rate|xray_trace_id)$/;

export async function printLogs(name: string | undefined, { follow }: { follow?: boolean }): Promise<void> {
  const folder = findStateFolder();
  const isWanted = name ? (log: string) => log === name || log.startsWith(`${name}-`) : isProductLog;
  if (name && !follow && !logNames(folder).some(isWanted)) {
    throw new UserError(`There is no log "${name}". There are: ${logNames(folder).join(', ')}`);
  }

  const printed = new Map<string, number>();
  do {
    const fresh = logNames(folder)
      .filter(isWanted)
      .flatMap((log) => {
        const lines = logLines(folder, log);
        const from = printed.get(log) ?? 0;
        printed.set(log, lines.length);
        return lines.slice(from);
      });
    for (const line of name ? fresh : readable(fresh)) console.log(line);
    if (follow) await sleep(500);
  } while (follow);
}

/** Entries in order of time. Metrics are left out; other lines, such as a crash's, are kept. */
const readable = (lines: string[]): string[] =>
  lines
    .filter((line) => !line.startsWith('{"_aws"'))
    .map((line) => ({ line, entry: entryIn(line) }))
    .sort((a, b) => (a.entry?.timestamp ?? '9').localeCompare(b.entry?.timestamp ?? '9'))
    .map(({ line, entry }) => (entry ? formatEntry(entry) : line));

function formatEntry(entry: LogEntry): string {
  const fields = Object.entries(entry)
    .filter(([name, value]) => !ROUTINE_FIELDS.test(name) && value !== '')
    .map(
      ([name, value]) => `${name}=${typeof value === 'string' && /^\S+$/.test(value) ? value : JSON.stringify(value)}`,
    );
  return plain([entry.timestamp, entry.level.padEnd(5), entry.service.padEnd(12), entry.message, ...fields].join(' '));
}
