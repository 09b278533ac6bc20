import { namespaces } from '../../../shared/kube/builtins.js';
import { qualifiedName } from '../../../shared/kube/objects.js';
import { selects } from '../../../shared/kube/selectors.js';
import { SYSTEM_NAMESPACE } from '../../../shared/names.js';
import { isPlatform } from '../../../shared/ownership.js';
import { referencesIn } from '../../../shared/references.js';
import { nameFrom, type StepContext, StepError } from './context.js';
import { hasParameters, type TargetField } from './targets.js';

// Keeps a parameter from naming anything outside the Runbook's scope or, for a tenant, outside its namespace.

const NAMESPACE_NAME = /^[a-z0-9][-a-z0-9]{0,62}$/;

const foreignNamespace = (name: string) =>
  new StepError(
    'NotAllowed',
    `Only a Runbook in ${SYSTEM_NAMESPACE} may act on the namespace ${name}. Remove the target's namespace, or ask the platform team.`,
  );

/** The checks that need no parameter's value. */
export function checkTargetField({ namespace }: TargetField, context: StepContext): void {
  const isParameter = referencesIn(namespace ?? '').length > 0;
  const { namespaceSelector } = context.scope ?? {};
  if (isPlatform(context)) {
    if (!isParameter || namespaceSelector) return;
    const message = `The namespace ${namespace} is a parameter. Set scope.namespaceSelector to the namespaces that it may name.`;
    throw new StepError('InvalidSpec', message);
  }
  if (namespaceSelector)
    throw new StepError(
      'NotAllowed',
      `Only a Runbook in ${SYSTEM_NAMESPACE} may have scope.namespaceSelector. Remove it.`,
    );
  if (namespace && !isParameter && namespace !== context.namespace) throw foreignNamespace(namespace);
}

/** Returns the target's namespace, and throws if the Runbook may not act on the target. */
export async function namespaceInScope(field: TargetField, context: StepContext): Promise<string> {
  const { scope, read } = context;
  const { type } = field;
  const namespace = field.namespace ? nameFrom(field.namespace, context, NAMESPACE_NAME) : context.namespace;
  if (!isPlatform(context) && namespace !== context.namespace) throw foreignNamespace(namespace);
  if (!scope || !hasParameters(field)) return namespace;

  const name = { namespace: type.namespaced ? namespace : undefined, name: nameFrom(field.name, context) };
  const outside = (why: string) =>
    new StepError('OutOfScope', `${type.kind} ${qualifiedName(name)} is outside the Runbook's scope: ${why}.`);
  if (field.namespace && scope.namespaceSelector) {
    const found = await read.getUntracked(namespaces, { name: namespace });
    if (!found || !selects(scope.namespaceSelector, found.metadata.labels ?? {}))
      throw outside('scope.namespaceSelector does not select its namespace');
  }
  const object = await read.getUntracked(type, name);
  if (!object) throw outside('it does not exist in this cluster');
  if (!selects(scope.selector ?? {}, object.metadata.labels ?? {})) throw outside('scope.selector does not select it');
  return namespace;
}
