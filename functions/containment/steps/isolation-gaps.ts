import { unique } from '../../../shared/collections.js';
import { typeAmong } from '../../../shared/engine/plans/object-action.js';
import type { CheckRef, PlanCheck } from '../../../shared/engine/plans/plan.js';
import type { Reader } from '../../../shared/engine/reconciler.js';
import { configMaps, networkPolicies, type NetworkPolicy, type Pod } from '../../../shared/kube/builtins.js';
import { qualifiedName } from '../../../shared/kube/objects.js';
import { selects } from '../../../shared/kube/selectors.js';
import { GROUP } from '../../../shared/names.js';
import { WORKLOAD_TYPES } from '../../../shared/workloads/workload.js';

// What would let an isolated pod's traffic through.

export const ISOLATED_LABEL = `${GROUP}/isolated`;
/** With their namespaces, since any tenant can give a DaemonSet such a name. */
const ENFORCING_AGENTS =
  /^(kube-system|calico-system|cilium|cilium-system)\/(calico-node|cilium|antrea-agent|kube-router|canal)$/;

export const gapsOfPods = (pods: Pod[]): string[] =>
  unique(
    pods.flatMap(({ metadata, spec }) => [
      ...(spec.hostNetwork ? ["A pod on its host's network cannot be cut off by a policy."] : []),
      ...(metadata.labels?.['eks.amazonaws.com/fargate-profile'] ? ['Fargate does not enforce network policies.'] : []),
    ]),
  );

/** Those that hold for any pod of the namespace. */
export async function gapsIn(namespace: string, read: Reader): Promise<string[]> {
  const allows = ({ spec: { podSelector = {}, ingress = [], egress = [] } }: NetworkPolicy) =>
    ingress.length + egress.length > 0 && selects(podSelector, { [ISOLATED_LABEL]: 'any' });
  const [policies, enforced] = await Promise.all([read.list(networkPolicies, { namespace }), isEnforced(read)]);
  return [
    ...(enforced
      ? []
      : [
          "Nothing in this cluster is known to enforce network policies, so an isolated pod leaves its Services and keeps its network. Turn enforcement on, or declare it with the cluster's setting enforcesNetworkPolicy.",
        ]),
    ...policies
      .filter(allows)
      .map(
        ({ metadata }) =>
          `NetworkPolicy ${metadata.name} selects isolated pods too, and what it allows stays allowed. Have it select only pods without the label ${ISOLATED_LABEL}.`,
      ),
  ];
}

async function isEnforced(read: Reader): Promise<boolean> {
  if (read.cluster.enforcesNetworkPolicy || read.cluster.strictNetworkPolicy) return true;
  const [agents, autoMode] = await Promise.all([
    read.list(typeAmong(WORKLOAD_TYPES, 'DaemonSet'), {}),
    read.peek(configMaps, { namespace: 'kube-system', name: 'amazon-vpc-cni' }),
  ]);
  const vpcCni = agents.find(({ metadata }) => metadata.name === 'aws-node' && metadata.namespace === 'kube-system');
  if (agents.some(({ metadata }) => ENFORCING_AGENTS.test(qualifiedName(metadata)))) return true;
  if (vpcCni)
    return vpcCni.spec.template.spec.containers.some(({ args }) => args?.includes('--enable-network-policy=true'));
  return autoMode?.data?.['enable-network-policy-controller'] === 'true';
}

interface CutOffArgs {
  namespace: string;
  /** A pod's network and its node never change, and its labels are gone by the time of the check. */
  podGaps: string[];
}

export const isCutOffCheck = (args: CutOffArgs): CheckRef<CutOffArgs> => ({
  check: 'isCutOff',
  args,
  description: 'the isolated pods are cut off',
});

export const isCutOff: PlanCheck<CutOffArgs> = {
  async run({ args: { namespace, podGaps } }, read) {
    const [gap] = [...podGaps, ...(await gapsIn(namespace, read))];
    return gap
      ? { outcome: 'fail', message: `The isolated pods are not cut off. ${gap}` }
      : { outcome: 'pass', message: 'Network policies are enforced, and none allows traffic of the isolated pods.' };
  },
};
