import { collect } from '../../shared/collections.js';
import { discover, resourceNameOf } from '../../shared/kube/discovery.js';
import { eventually } from './eventually.js';
import { LEAP_DAY } from './runbook-steps.js';

export const LONG_NAME = `${'a'.repeat(62)}.`.repeat(4).slice(0, 252) + 'z';
export const JOB = LEAP_DAY.jobTemplate.spec;
export const LARGEST = 9223372036854775807n;

/** A kind of this test's own, which keeps fields that its schema does not know. */
export async function createWidgetKind(place) {
  const group = `${place.namespace}.example.com`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  await place.create('CustomResourceDefinition', `widgets.${group}`, {
    spec: { group, scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgets' }, versions },
  });
  const type = { apiVersion: `${group}/v1`, kind: 'Widget', plural: 'widgets', namespaced: true };
  await eventually(async () => expect((await discover(place.kube, ['list'])).types).toContainEqual(type));
  return type;
}

const manifestsOf = ({ apiVersion }) => `
apiVersion: v1
kind: Service
metadata: { name: headless }
spec: { clusterIP: None, selector: { app: db }, ports: [{ port: 5432 }] }
---
apiVersion: v1
kind: Service
metadata: { name: public }
spec: { type: LoadBalancer, externalTrafficPolicy: Local, selector: { app: web }, ports: [{ port: 443 }] }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: only-web }
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress: [{ from: [{ podSelector: {} }, { namespaceSelector: {} }] }, {}]
---
apiVersion: v1
kind: ConfigMap
metadata: { name: ${LONG_NAME} }
data: { text: "grüße \\u0000 \\U0001F6F6", empty: '', __proto__: kept, number: ':12345678901234567890' }
binaryData: { bytes: /wD+AA== }
---
apiVersion: v1
kind: Secret
metadata: { name: web-tls }
immutable: true
stringData: { password: only-for-a-test }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: web, annotations: { eks.amazonaws.com/role-arn: 'arn:aws:iam::123456789012:role/web' } }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: web }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view }
subjects: [{ kind: ServiceAccount, name: web, namespace: NAMESPACE }, { kind: Group, name: 'system:serviceaccounts:NAMESPACE' }]
---
apiVersion: ${apiVersion}
kind: Widget
metadata: { name: knob }
spec: { largest: ${LARGEST}, least: -${LARGEST}, half: 0.5, nothing: [], nested: [{ unheardOf: {} }] }
`;

/** One of each thing that restores are known to get wrong. Gives the type of its custom resource. */
export async function createApplication(place) {
  const { namespace } = place;
  const widgets = await createWidgetKind(place);
  await place.kubectl(`create -n ${namespace} -f -`, manifestsOf(widgets).replaceAll('NAMESPACE', namespace));
  const { apiVersion, kind, metadata } = await place.kube.get(widgets, { namespace, name: 'knob' });
  const ownerReferences = [{ apiVersion, kind, name: 'knob', uid: metadata.uid, controller: true }];
  await place.create('ConfigMap', 'owned', { metadata: { ownerReferences } });

  await place.workload('web');
  await place.database();
  await place.create('CronJob', 'report', { spec: LEAP_DAY });
  await place.create('Job', 'unfinished', { spec: { ...JOB, suspend: true } });
  await place.rolledOut();
  return widgets;
}

export const removeWidgetKind = (place, { apiVersion }) =>
  place.kubectl(`delete --ignore-not-found crd widgets.${apiVersion.split('/')[0]}`);

const RECORDS = /^(events|pods$|endpoint|(backups|restores)\.)/;
/** What each cluster chooses for itself. Each is spelt out, so that nothing else can differ unseen. */
const CHOSEN = [
  /^Namespace\/itself metadata annotations$/, // a restore notes there whose things it inherits
  /^\w+\/[^ ]+ metadata (uid|resourceVersion|creationTimestamp|generation|managedFields|ownerReferences \d+ uid)$/,
  /^\w+\/[^ ]+ status$/,
  /^Service\/public spec clusterIPs?$/,
  /^Job\/.* (batch\.kubernetes\.io\/)?controller-uid$/,
  /^PersistentVolumeClaim\/.* (volumeName|annotations)$/,
  /^ConfigMap\/kube-root-ca.crt data$/,
];

/** Every field of a namespace and of all that is in it, by its path. */
export async function fieldsIn(place) {
  const { kube, namespace } = place;
  const fields = {};
  function note(value, path) {
    if (CHOSEN.some((pattern) => pattern.test(path))) return;
    const entries = typeof value === 'object' && value ? Object.entries(value) : [];
    if (entries.length === 0) fields[path] = typeof value === 'bigint' ? `${value}n` : value;
    for (const [key, part] of entries) note(part, `${path} ${key}`);
  }
  const exact = kube.as('outrigger:platform');
  const { types } = await discover(kube, ['list', 'create']);
  for (const type of types.filter((each) => each.namespaced && !RECORDS.test(resourceNameOf(each))))
    for (const object of await collect(exact.list(type, { namespace })))
      note(object, `${type.kind}/${object.metadata.name}`);
  note(await place.get('Namespace', namespace), 'Namespace/itself');
  return fields;
}
