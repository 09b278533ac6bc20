import { installKind } from './syncs.js';

export const GATEWAY = { apiVersion: 'gateway.networking.k8s.io/v1', kind: 'Gateway' };

export const ingressOf = (name, annotations, hosts, secretName = 'web-tls') => ({
  apiVersion: 'networking.k8s.io/v1',
  kind: 'Ingress',
  metadata: { name, annotations },
  spec: { tls: [{ hosts, secretName }], rules: hosts.map((host) => ({ host })) },
});

export const installGateways = (place) => installKind(place, { ...GATEWAY, plural: 'gateways' });
