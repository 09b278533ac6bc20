import { typeAmong } from '../../../shared/engine/plans/object-action.js';
import type { Reader } from '../../../shared/engine/reconciler.js';
import { configMaps, type Pod } from '../../../shared/kube/builtins.js';
import { controllerOf, qualifiedName } from '../../../shared/kube/objects.js';
import { WORKLOAD_TYPES } from '../../../shared/workloads/workload.js';

/** With their namespaces, since any tenant can give a DaemonSet such a name. */
const OTHER_AGENTS =
  /^(kube-system|calico-system|cilium|cilium-system)\/(calico-node|cilium|antrea-agent|kube-router|canal)$/;

/** What enforces the cluster's network policies, if anything does. Auto Mode runs the VPC CNI's agent. */
export async function policyAgentOf(read: Reader): Promise<'VPC CNI' | 'other' | undefined> {
  const [agents, autoMode] = await Promise.all([
    read.list(typeAmong(WORKLOAD_TYPES, 'DaemonSet'), {}),
    read.peek(configMaps, { namespace: 'kube-system', name: 'amazon-vpc-cni' }),
  ]);
  const vpcCni = agents.find(({ metadata }) => qualifiedName(metadata) === 'kube-system/aws-node');
  const isVpcCni = vpcCni
    ? vpcCni.spec.template.spec.containers.some(({ args }) => args?.includes('--enable-network-policy=true'))
    : autoMode?.data?.['enable-network-policy-controller'] === 'true';
  if (isVpcCni) return 'VPC CNI';
  const isDeclared = read.cluster.enforcesNetworkPolicy || read.cluster.strictNetworkPolicy;
  return isDeclared || agents.some(({ metadata }) => OTHER_AGENTS.test(qualifiedName(metadata))) ? 'other' : undefined;
}

/** On each node, the VPC CNI has one set of rules for all pods whose names agree up to the last hyphen. */
const ruleSetOf = ({ metadata, spec }: Pod): string => `${spec.nodeName}/${metadata.name.replace(/-[^-]*$/, '')}`;

/** A controller can start such a pod at any time, and the replacement is one. */
export const sharesRules = (pod: Pod, neighbours: Pod[]): boolean =>
  controllerOf(pod) !== undefined ||
  neighbours.some((other) => other.metadata.uid !== pod.metadata.uid && ruleSetOf(other) === ruleSetOf(pod));

export const SHARED_RULES =
  "The VPC CNI gives a node's pods of one workload the same network rules, so isolating one would cut off healthy pods or leave it open. Use a scale or restart step, or enforce policies with Calico or Cilium.";
