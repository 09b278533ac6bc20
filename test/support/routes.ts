export const GATEWAY = { apiVersion: 'gateway.networking.k8s.io/v1', kind: 'Gateway' };

export const ingressOf = (name, annotations, hosts, secretName = 'web-tls') => ({
  ...{ apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', metadata: { name, annotations } },
  spec: { tls: [{ hosts, secretName }], rules: hosts.map((host) => ({ host })) },
});

/** The kind alone, with no schema and no controller. */
export async function installGateways(place) {
  const [group, name] = ['gateway.networking.k8s.io', 'gateways.gateway.networking.k8s.io'];
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const definition = place.manifest('CustomResourceDefinition', name, {
    metadata: { annotations: { 'api-approved.kubernetes.io': 'unapproved, for a test' } },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Gateway', plural: 'gateways' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  });
  await place.kubectl('apply -f -', JSON.stringify(definition));
  await place.kubectl(`wait --for=condition=Established crd/${name}`);
}
