import { missingRules, problemsOf } from '../../../functions/operators/inventory/diagnose.js';

const workload = {
  kind: 'Deployment',
  metadata: { namespace: 'dns', name: 'dns' },
  spec: { template: { spec: { serviceAccountName: 'dns' } } },
};
const forbidden = (verb, resource, group, where = 'at the cluster scope', who = 'dns:dns') =>
  `${resource} is forbidden: User "system:serviceaccount:${who}" cannot ${verb} resource "${resource}" in API group "${group}" ${where}`;

test('a Forbidden error in plain or JSON logs names the rule to add, unless it is there by now or is for someone else', () => {
  const log = [
    `E0101 reflector.go:150] ${forbidden('watch', 'ingresses', 'networking.k8s.io')} token=hunter2`,
    JSON.stringify({ error: forbidden('list', 'ingresses', 'networking.k8s.io') }),
    forbidden('update', 'leases', 'coordination.k8s.io', 'in the namespace "kube-system"'),
    forbidden('list', 'pods', ''),
    forbidden('list', 'secrets', '', undefined, 'other:other'),
  ].join('\n');
  const permissions = [
    { verbs: ['*'], apiGroups: [''], resources: ['pods'] },
    { verbs: ['*'], apiGroups: ['*'], resources: ['*'], namespace: 'dns' },
  ];
  expect(missingRules(log, workload, permissions).map((each) => each.split('Add to ')[1])).toEqual([
    'a ClusterRole of it: {apiGroups: ["networking.k8s.io"], resources: [ingresses], verbs: [list, watch]}',
    'a Role in kube-system of it: {apiGroups: ["coordination.k8s.io"], resources: [leases], verbs: [update]}',
  ]);
});

test.each([
  ['failed to resolve reference "x.io/timeout:1": x.io/timeout:1: not found', 'no such tag'],
  ['pull access denied, repository does not exist or may require authorization', 'imagePullSecrets'],
  ['429 Too Many Requests - Server message: toomanyrequests', 'limits pulls'],
  ['no match for platform in manifest: not found', 'architecture'],
  ['dial tcp 10.0.0.1:443: i/o timeout', 'no route'],
  ['Back-off pulling image "x.io/timeout:1"', "the pod's events"],
])('a pull that ends in %j is explained', (message, words) => {
  const containerStatuses = [
    { name: 'app', image: 'x.io/timeout:1', state: { waiting: { reason: 'ErrImagePull', message } } },
  ];
  expect(problemsOf(workload, [{ metadata: {}, status: { containerStatuses } }])).toEqual([
    expect.stringContaining(words),
  ]);
});
