import type { KubeObject } from '../../shared/kube/objects.js';

const MAKERS = ['kube-apiserver', 'eks'];
const LABELS = ['kubernetes.io/bootstrapping', 'eks.amazonaws.com/component'];
const RESERVED_NAME = /^(system:|eks:|system-(node|cluster)-critical$)/;

/** Whether Kubernetes or EKS makes this object in every cluster. */
export function isClusterOwn({ metadata }: KubeObject): boolean {
  const { namespace, name, labels = {}, managedFields = [] } = metadata;
  if (namespace !== undefined && namespace !== 'default' && !namespace.startsWith('kube-')) return false;
  return (
    RESERVED_NAME.test(name) ||
    LABELS.some((label) => label in labels) ||
    managedFields.some(({ manager = '', subresource }) => !subresource && MAKERS.includes(manager)) ||
    metadata.annotations?.['apf.kubernetes.io/autoupdate-spec'] === 'true'
  );
}
