import { z } from 'zod';
import { UserError } from '../shared/errors.js';
import { series } from '../shared/words.js';
import { contradictionsIn } from './settings-contradictions.js';
import { clusterFields, type Settings, settingsSchema, SHAPES } from './settings.js';

export function parseSettings(input: unknown): Settings {
  const { data, error } = settingsSchema.safeParse(input, { reportInput: true });
  const problems = data ? contradictionsIn(data) : error.issues.map(describeIssue);
  if (!data || problems.length > 0) throw new UserError(['The settings are not valid:', ...problems].join('\n  - '));
  return data;
}

function describeIssue(issue: z.core.$ZodIssue): string {
  const path = z.core.toDotPath(issue.path);
  if (issue.code === 'unrecognized_keys') {
    const owner = issue.path.findLast((part) => typeof part === 'string') ?? '';
    const known = Object.keys(SHAPES[owner] ?? {});
    if (!path && issue.keys.every((key) => Object.hasOwn(clusterFields.shape, key)))
      return `Only a cluster has ${series(issue.keys, 'and')}. Put that in its entry under clusters, in a settings file.`;
    return `${issue.keys.join(', ')} is not a setting${path && ` of ${path}`}. There are: ${known.join(', ')}.`;
  }
  const given = issue.input === undefined ? 'is not set' : `is ${JSON.stringify(issue.input).slice(0, 200)}`;
  return `${path || 'The whole'} ${given}; it ${issue.code === 'invalid_type' && !issue.message.startsWith('must') ? 'must be a mapping of names to values' : issue.message}.`;
}
