import * as z from 'zod';
import { NAME } from '../../../shared/references.js';
import { matching, scalar, validated } from '../../../shared/sdk/core.js';
import { asClause } from '../../../shared/words.js';

const MAX_VALUE_LENGTH = 256;

export const parameterSchema = validated(
  z.object({
    name: matching(
      new RegExp(`^${NAME}$`),
      32,
      'must be letters and digits, beginning with a lower-case letter',
    ).describe('A step uses it as $(name), and a Job as the variable PARAM_NAME.'),
    type: z.enum(['string', 'integer', 'boolean']).optional().describe('The type of the value. Default string.'),
    description: z.string().max(200).optional().describe('A description for whoever runs the Runbook.'),
    default: scalar().optional().describe('The default value. A parameter without one is required.'),
    values: z
      .array(z.string().max(MAX_VALUE_LENGTH))
      .max(32)
      .optional()
      .describe('The only values that the parameter may have.'),
    minimum: z.int().optional().describe('The smallest value of an integer.'),
    maximum: z.int().optional().describe('The largest value of an integer.'),
    fromLabel: z
      .string()
      .max(128)
      .optional()
      .describe("The alert's label or the alarm's dimension that supplies the value."),
  }),
  {
    rule: "(!has(self.minimum) && !has(self.maximum)) || (has(self.type) && self.type == 'integer')",
    message: 'minimum and maximum need type: integer',
  },
);

export type Parameter = z.infer<typeof parameterSchema>;
export type Values = Record<string, string>;

function problemWith(
  text: string,
  { type, values, minimum = -Infinity, maximum = Infinity }: Parameter,
): string | undefined {
  if (text.length > MAX_VALUE_LENGTH) return `at most ${MAX_VALUE_LENGTH} characters`;
  if (/\p{Cc}/u.test(text)) return 'one line of text';
  if (values && !values.includes(text)) return `one of ${values.join(', ')}`;
  if (type === 'boolean' && !['true', 'false'].includes(text)) return 'true or false';
  if (type !== 'integer') return undefined;
  if (!/^(0|-?[1-9]\d{0,14})$/.test(text)) return 'a whole number';
  if (Number(text) < minimum) return `at least ${minimum}`;
  return Number(text) > maximum ? `at most ${maximum}` : undefined;
}

/** A value for each declared parameter, or what is wrong with those given. */
export function checkParameters(declared: Parameter[], given: Values): { values: Values } | { problem: string } {
  const names = declared.map(({ name }) => name);
  const unknown = Object.keys(given).find((name) => !names.includes(name));
  if (unknown !== undefined)
    return { problem: `There is no parameter ${JSON.stringify(unknown)}. It takes: ${names.join(', ') || 'none'}.` };

  const values: Values = {};
  for (const parameter of declared) {
    const { name, description } = parameter;
    const text = Object.hasOwn(given, name) ? given[name] : parameter.default?.toString();
    if (text === undefined)
      return {
        problem: `The parameter ${name} is required${description ? `: ${asClause(description)}` : ''}.`,
      };
    const expected = problemWith(text, parameter);
    if (expected)
      return { problem: `The parameter ${name} must be ${expected}, and is ${JSON.stringify(text.slice(0, 60))}.` };
    values[name] = text;
  }
  return { values };
}

export const valuesFromLabels = (declared: Parameter[], labels: Record<string, string>): Values =>
  Object.fromEntries(
    declared.flatMap(({ name, fromLabel }) =>
      fromLabel && Object.hasOwn(labels, fromLabel) ? [[name, labels[fromLabel] ?? '']] : [],
    ),
  );

/** The labels that these values came from. */
export const labelsOf = (values: Values, declared: Parameter[]): Record<string, string> =>
  Object.fromEntries(
    declared.flatMap(({ name, fromLabel }) =>
      fromLabel && Object.hasOwn(values, name) ? [[fromLabel, values[name] ?? '']] : [],
    ),
  );

export const defaultsOf = (declared: Parameter[] = []): Values =>
  Object.fromEntries(
    declared.flatMap((each) => (each.default === undefined ? [] : [[each.name, String(each.default)]])),
  );
