import { keyOf } from '../../../shared/kube/objects.js';
import type { CanaryStep } from '../steps.js';
import { describeEnding } from './course.js';
import type { CanaryInput, Ending, Release } from './state.js';

export function announcement(release: Release, ending: Ending, { resource, observed }: CanaryInput): CanaryStep {
  const { namespace = '', name } = resource.metadata;
  const { cluster, target } = observed;
  const object = keyOf({ kind: resource.kind, namespace, name });
  const message = `${target.title}, ${release.title}: ${describeEnding(ending)}`;
  const lines = [
    message,
    '',
    ...release.evidence.slice(-10).map((line) => `  ${line.time}  ${line.message}`),
    '',
    `outrigger describe ocanary/${name} -n ${namespace} --cluster ${cluster}`,
  ];
  return {
    action: 'announceEnding',
    target: object,
    to: release.id,
    reason: ending.outcome,
    message,
    isCompensating: true,
    notification: {
      subject: `Outrigger: ${ending.outcome}: ${namespace}/${name} in ${cluster}`,
      text: lines.join('\n'),
      attributes: { type: 'Release', outcome: ending.outcome, cluster, namespace, object },
    },
  };
}
