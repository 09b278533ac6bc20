import { isRecord } from '../../../shared/collections.js';
import type { RunbookStep } from '../steps/fields.js';
import { describeContainers } from '../steps/job.js';

const MAX_LINE = 300;

function wordsOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(wordsOf).join('; ');
  if (!isRecord(value)) return String(value);
  if ('kind' in value)
    return `${wordsOf(value.kind)} ${[value.namespace, value.name].filter(Boolean).map(wordsOf).join('/')}`;
  return Object.entries(value)
    .map(([field, part]) => (field === 'targetRef' ? wordsOf(part) : `${field} ${wordsOf(part)}`.trim()))
    .join(', ');
}

/** A step as it is written, with its parameters unfilled, such as "scale: Deployment web, replicas $(count)". */
export function outlineOf(step: RunbookStep): string {
  const [[action, fields] = ['', undefined]] = Object.entries(step);
  const details = step.job ? describeContainers(step.job.spec) : wordsOf(fields);
  return [action, details].filter(Boolean).join(': ').slice(0, MAX_LINE);
}
