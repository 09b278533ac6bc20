import { nodes } from '../../shared/kube/builtins.js';
import type { KubeClient } from '../../shared/kube/client.js';
import { ignoreNotFound } from '../../shared/kube/errors.js';
import { type Manifest, pathOf } from '../../shared/kube/objects.js';
import { INSTANCE_TYPES } from '../aws/instance-types.js';
import type { GroupOrder, Instance } from '../aws/node-groups.js';
import { LOOPBACK } from '../host/network.js';
import { ZONE_LABEL } from './ebs-volumes.js';

// The Nodes that simulated kubelets register. The API server finds exec and port-forward at `port` on loopback.

const KUBELET_VERSION = 'v1.34.3';

const nodeOf = (name: string, labels: object, allocatable: object, port?: number, spec?: object): Manifest => ({
  apiVersion: nodes.apiVersion,
  kind: nodes.kind,
  metadata: { name, labels: { 'kubernetes.io/os': 'linux', 'kubernetes.io/hostname': name, ...labels } },
  spec,
  status: {
    capacity: allocatable,
    allocatable,
    conditions: [{ type: 'Ready', status: 'True' }],
    addresses: [{ type: 'InternalIP', address: LOOPBACK }],
    daemonEndpoints: { kubeletEndpoint: { Port: port } },
    nodeInfo: { kubeletVersion: KUBELET_VERSION, operatingSystem: 'linux' },
  },
});

export const mainNode = (labels: object, port?: number): Manifest =>
  nodeOf('simulated', labels, { cpu: '64', memory: '256Gi', pods: '1000' }, port);

const nameOf = ({ id }: Instance): string => `${id}.ec2.internal`;

export function instanceNode(
  { name: group, type }: GroupOrder,
  instance: Instance,
  isTainted: boolean,
  port?: number,
): Manifest {
  const { cores = 0, gib = 0, pods = 0 } = INSTANCE_TYPES.get(type) ?? {};
  const allocatable = {
    cpu: `${cores * 1000 - 80}m`,
    memory: `${Math.floor(gib * 1024 * 0.925) - 355 - 11 * pods}Mi`,
    pods: String(pods),
  };
  const labels = {
    'eks.amazonaws.com/nodegroup': group,
    'node.kubernetes.io/instance-type': type,
    [ZONE_LABEL]: instance.zone,
  };
  const taints = isTainted ? [{ key: 'group', value: group, effect: 'NoSchedule' }] : [];
  return nodeOf(nameOf(instance), labels, allocatable, port, {
    providerID: `aws:///${instance.zone}/${instance.id}`,
    taints,
  });
}

export async function removeNode(kube: KubeClient, instance: Instance): Promise<void> {
  await kube.request({ method: 'DELETE', path: pathOf(nodes, { name: nameOf(instance) }) }).catch(ignoreNotFound);
}
