import type { Pod } from '../../shared/kube/builtins.js';
import { unscheduledOf } from '../../shared/kube/scheduling.js';
import { VERIFY_LABEL } from '../../shared/names.js';
import type { Scratch } from './scratch.js';

export const IDLE = 'setInterval(() => {}, 1e9)';

/** A pod that runs a script, and that the restricted Pod Security level admits. */
export function podTemplate({ parts }: Scratch, app: string, script: string, { container = {}, spec = {} } = {}) {
  const main = {
    name: 'main',
    image: parts.options.image,
    command: ['node', '-e', script],
    resources: { requests: { cpu: '10m', memory: '96Mi' }, limits: { cpu: '1', memory: '192Mi' } },
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
    ...container,
  };
  const securityContext = {
    runAsNonRoot: true,
    runAsUser: 1000,
    fsGroup: 1000,
    seccompProfile: { type: 'RuntimeDefault' },
  };
  return {
    metadata: { labels: { app, [VERIFY_LABEL]: 'true' } },
    spec: {
      containers: [main],
      securityContext,
      nodeSelector: { 'kubernetes.io/os': 'linux' },
      automountServiceAccountToken: false,
      terminationGracePeriodSeconds: 1,
      ...spec,
    },
  };
}

/** Why a pod is not running yet, if Kubernetes says. */
export function troubleOf(pod: Pod | undefined): string | undefined {
  const waiting = pod?.status?.containerStatuses?.[0]?.state?.waiting;
  return (pod && unscheduledOf(pod)?.message) ?? waiting?.message ?? waiting?.reason;
}
