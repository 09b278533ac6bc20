import { keyOf } from '../../../shared/kube/objects.js';
import type { Op } from '../../../shared/sdk/core.js';
import { announceEnding } from '../actions.js';
import { describeEnding } from './advance.js';
import type { CanaryInput, Ending, Release } from './state.js';

export function notifyEndingOp(release: Release, ending: Ending, { resource, observed }: CanaryInput): Op {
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
  return announceEnding({
    target: object,
    to: release.id,
    reason: ending.outcome,
    description: message,
    args: {
      outcome: ending.outcome,
      notification: {
        subject: `Outrigger: ${ending.outcome}: ${namespace}/${name} in ${cluster}`,
        text: lines.join('\n'),
        attributes: { type: 'Release', outcome: ending.outcome, cluster, namespace, object },
        details: {
          remedy:
            ending.outcome === 'Promoted'
              ? undefined
              : `A revision that failed is not tried again until you change it, or run "outrigger retry ${name} -n ${namespace}".`,
        },
      },
    },
  });
}
