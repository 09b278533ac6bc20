import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../shared/errors.js';
import { layoutOf } from './state.js';

export interface LogEntry {
  timestamp: string;
  level: string;
  service: string;
  message: string;
  [field: string]: unknown;
}

/** The names of the sandbox's logs. They stay after it has stopped. */
export function logNames(folder: string): string[] {
  const { logs } = layoutOf(folder);
  if (!existsSync(logs)) throw new UserError(`No sandbox has run in ${folder}. Run: outrigger sandbox up`);
  return readdirSync(logs).map((file) => file.replace(/\.log$/, ''));
}

/** The whole lines of one log. */
export const logLines = (folder: string, name: string): string[] =>
  readFileSync(join(layoutOf(folder).logs, `${name}.log`), 'utf8')
    .split('\n')
    .slice(0, -1);

/** Whether a log is Outrigger's own, and not that of a part of the sandbox. */
export const isProductLog = (name: string): boolean =>
  !/^(etcd-|kube-|audit-|(exec|messages|moto|notices|sandbox|synth|traces)$)/.test(name);

/** Undefined for a metric, or for a line that is not JSON. */
export function entryIn(line: string): LogEntry | undefined {
  try {
    const entry = JSON.parse(line) as LogEntry | null;
    return typeof entry?.message === 'string' ? entry : undefined;
  } catch {
    return undefined;
  }
}

/** What the watchers and the functions have logged, oldest first. */
export const productEntries = (folder: string): LogEntry[] =>
  logNames(folder)
    .filter(isProductLog)
    .flatMap((name) => logLines(folder, name).flatMap((line) => entryIn(line) ?? []))
    .sort((a, b) => a.timestamp.localeCompare(b.timestamp));
