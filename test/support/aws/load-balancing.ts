import { arnOf } from '../../../sandbox/aws/account.js';
import { found } from './operations.js';

/** A target is healthy as soon as it is registered. */
export function loadBalancing(newId) {
  const groups = new Map();
  const newArn = (resource) => arnOf('elasticloadbalancing', `${resource}/${newId(16)}`);
  const existing = (arn) => found(groups.get(arn), 'TargetGroupNotFoundException', 'There is no such target group.');
  return {
    CreateLoadBalancer: ({ Name }) => ({ LoadBalancers: [{ LoadBalancerArn: newArn(`loadbalancer/app/${Name}`) }] }),
    CreateTargetGroup({ Name }) {
      const TargetGroupArn = newArn(`targetgroup/${Name}`);
      groups.set(TargetGroupArn, { TargetGroupArn, LoadBalancerArns: [], targets: [] });
      return { TargetGroups: [{ TargetGroupArn }] };
    },
    CreateListener: ({ LoadBalancerArn, DefaultActions }) =>
      void existing(DefaultActions[0].TargetGroupArn).LoadBalancerArns.push(LoadBalancerArn),
    RegisterTargets: ({ TargetGroupArn, Targets }) => void existing(TargetGroupArn).targets.push(...Targets),
    DescribeTargetGroups: ({ TargetGroupArns }) => ({ TargetGroups: TargetGroupArns.map(existing) }),
    DescribeTargetHealth: ({ TargetGroupArn }) => ({
      TargetHealthDescriptions: existing(TargetGroupArn).targets.map((Target) => ({
        Target,
        TargetHealth: { State: 'healthy' },
      })),
    }),
  };
}
