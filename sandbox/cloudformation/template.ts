import { type Environment, HOME } from '../aws/account.js';

export interface TemplateResource {
  Type: string;
  Properties?: object;
  DependsOn?: string | string[];
  DeletionPolicy?: string;
  UpdateReplacePolicy?: string;
}

export interface Template {
  Resources: Record<string, TemplateResource>;
  Outputs?: Record<string, { Value: unknown; Export?: { Name: string } }>;
}

export interface Lookups {
  environment?: Environment;
  /** `Ref`, or another attribute, of a resource of this stack. */
  attribute(logicalId: string, name: string): string | undefined;
  exported(name: string): string | undefined;
  output(stack: string, name: string): string | undefined;
}

const pseudoParameters = ({ account, region } = HOME): Record<string, string> => ({
  'AWS::AccountId': account,
  'AWS::Region': region,
  'AWS::Partition': 'aws',
  'AWS::URLSuffix': 'amazonaws.com',
});

/** Evaluates the intrinsic functions in a part of a template. One that it does not know is an error, never a guess. */
export function resolve(value: unknown, lookups: Lookups): unknown {
  if (Array.isArray(value)) return value.map((item) => resolve(item, lookups));
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, resolve(item, lookups)] as const);
  const [name = '', argument] = entries[0] ?? [];
  if (entries.length !== 1 || !/^(Ref$|Fn::)/.test(name)) return Object.fromEntries(entries);

  const result = evaluate(name, argument, lookups);
  if (result === undefined) throw new Error(`The sandbox cannot resolve ${JSON.stringify(value)}.`);
  return result;
}

function evaluate(name: string, argument: unknown, lookups: Lookups): string | undefined {
  const ref = (id: string) => pseudoParameters(lookups.environment)[id] ?? lookups.attribute(id, 'Ref');
  switch (name) {
    case 'Ref':
      return ref(argument as string);
    case 'Fn::GetAtt':
      return lookups.attribute(...(argument as [string, string]));
    case 'Fn::Join': {
      const [separator, parts] = argument as [string, string[]];
      return parts.join(separator);
    }
    case 'Fn::Sub':
      return (argument as string).replace(/\$\{([^}]+)\}/g, (whole, id: string) => ref(id) ?? whole);
    case 'Fn::ImportValue':
      return lookups.exported(argument as string);
    case 'Fn::GetStackOutput': {
      const { StackName, OutputName } = argument as { StackName: string; OutputName: string };
      return lookups.output(StackName, OutputName);
    }
  }
  return undefined;
}

export const importsOf = (template: Template): string[] =>
  [...JSON.stringify(template).matchAll(/"Fn::ImportValue":"([^"]+)"/g)].map(([, name = '']) => name);

/** The logical ids, each after all that it refers to or depends on. */
export function creationOrder({ Resources: resources }: Template): string[] {
  const ordered = new Set<string>();
  const visit = (id: string): void => {
    const resource = resources[id];
    if (!resource || ordered.has(id)) return;
    const references = JSON.stringify(resource.Properties ?? {}).matchAll(/"(?:Ref":|Fn::GetAtt":\[)"(\w+)"/g);
    for (const other of [resource.DependsOn ?? [], ...[...references].map(([, name = '']) => name)].flat())
      visit(other);
    ordered.add(id);
  };
  Object.keys(resources).forEach(visit);
  return [...ordered];
}
