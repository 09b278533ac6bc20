import type { CheckName } from './options.js';

export interface Result {
  check: CheckName;
  outcome: 'passed' | 'failed' | 'skipped' | 'interrupted';
  message: string;
  seconds?: number;
}

export interface Report {
  outrigger: string;
  kubernetes: string;
  region: string;
  startedAt: string;
  namespace: string;
  results: Result[];
  /** What could not be removed, and why. */
  leftBehind: string[];
}

/** AWS's and Kubernetes' own messages name accounts, keys and addresses, which a public bug report should not. */
const PRIVATE: [RegExp, string][] = [
  [/\b\d{12}\b/g, '<account>'],
  [/\b(AKIA|ASIA)[A-Z0-9]{16}\b/g, '<access key>'],
  [/\bhttps?:\/\/[^\s"]+/g, '<url>'],
  [/\b\d{1,3}(\.\d{1,3}){3}\b/g, '<address>'],
  [/\bip(-\d{1,3}){4}\b/g, '<node>'],
  [/(?<![\w:])[\da-f]{1,4}(:[\da-f]{0,4}){3,7}\b/gi, '<address>'],
  [/[\w.+-]+@[\w-]+(\.[\w-]+)+/g, '<email>'],
];

export function textOf(report: Report, secrets: string[]): string {
  const marks = [...secrets.map((secret) => [secret, '<secret>'] as const), ...PRIVATE];
  const redacted = (_: string, value: unknown) =>
    typeof value === 'string' ? marks.reduce((text, [pattern, mark]) => text.replaceAll(pattern, mark), value) : value;
  return `${JSON.stringify(report, redacted, 2)}\n`;
}
