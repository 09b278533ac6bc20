import { combineRegistries } from '../../../shared/engine/plans/plan.js';
import { type Action, defineReconciler } from '../../../shared/engine/reconciler.js';
import { secretText } from '../../../shared/kube/builtins.js';
import { storeSecret } from '../../../shared/secrets/content.js';
import type { Ports } from '../ports.js';
import type { Call } from './aurora.js';
import { decideCluster } from './decide.js';
import { adminSecretOf, type PostgresCluster, postgresClusters } from './kind.js';
import { observeCluster } from './observe.js';
import { type ClusterStep, keyOfStep, type Memo, type Observation, RDS_ACTIONS, type RdsStep } from './state.js';

const CALLS_KEPT = 20;

export function clusterReconciler(ports: Ports) {
  const ask: Action<RdsStep, PostgresCluster, Observation, Memo> = async (step, { observed, memo }, _, work) => {
    const needsPassword = step.action === 'createCluster' || step.action === 'setPassword';
    const password = needsPassword && { MasterUserPassword: secretText(observed.secret, 'password') };
    await ports.aurora.send({ ...step.call, input: { ...step.call.input, ...password } } as Call);
    const recent = Object.entries(memo?.asked ?? {})
      .sort(([, a], [, b]) => a - b)
      .slice(-CALLS_KEPT);
    await work.remember({
      ...memo,
      asked: { ...Object.fromEntries(recent), [keyOfStep(step)]: work.clock().getTime() },
    });
    return step.to;
  };

  return defineReconciler<PostgresCluster['spec'], object, Observation, ClusterStep, Memo>({
    kind: postgresClusters,
    observe: (resource, read, memo, plans) => observeCluster(resource, { read, ports, memo, plans }),
    decide: decideCluster,
    actions: {
      ...(Object.fromEntries(RDS_ACTIONS.map((name) => [name, ask])) as Record<RdsStep['action'], typeof ask>),
      async writeAdminSecret({ content }, { resource, observed }, write) {
        await storeSecret(write, { ...adminSecretOf(resource), type: 'Opaque' }, observed.secret, content());
      },
    },
    registry: combineRegistries(),
    needsCleanUp: ({ spec }) => spec.deletionPolicy === 'Delete',
  });
}
