import { judge } from '../../../shared/checks/judge.js';
import type { Readers } from '../../../shared/engine/clients.js';
import { combineRegistries } from '../../../shared/engine/plans/plan.js';
import { defineReconciler, type Reconciler } from '../../../shared/engine/reconciler.js';
import { admissionBindings, admissionPolicies, cronJobs, jobs, pods } from '../../../shared/kube/builtins.js';
import { mergePatch } from '../../../shared/kube/merge-patch.js';
import { apiGroupOf, controllerOf, type KubeObject } from '../../../shared/kube/objects.js';
import type { CloudWatch } from '../../../shared/monitoring/cloudwatch.js';
import { SYSTEM_NAMESPACE } from '../../../shared/names.js';
import { restartRegistry } from '../../../shared/workloads/restart.js';
import { WORKLOAD_TYPES } from '../../../shared/workloads/workload.js';
import { isCalled, versionIn } from '../identity.js';
import { listOfOlm, subscriptions } from '../olm.js';
import { admissionNameOf } from './admission.js';
import { decidePolicy } from './decide.js';
import { operatorPolicies, type OperatorPolicy, type PolicySpec, type PolicyStatus } from './kind.js';
import { rollBackOperator } from './rollback.js';
import type { Memo, Observation, PolicyStep } from './state.js';

const isFromTemplate = (object: KubeObject): boolean =>
  ['apps', 'batch'].includes(apiGroupOf(controllerOf(object) ?? {}));

async function observe(policy: OperatorPolicy, read: Readers, cloudWatch: CloudWatch): Promise<Observation> {
  if (policy.metadata.namespace !== SYSTEM_NAMESPACE) return { admission: [], subjects: [], guarded: [] };
  const name = admissionNameOf(policy);
  const admission = await Promise.all(
    [admissionPolicies, admissionBindings].map(async (type) => ({ type, live: await read.get(type, { name }) })),
  );
  if (policy.metadata.deletionTimestamp) return { admission, subjects: [], guarded: [] };

  const [{ gitVersion }, workloads, others] = await Promise.all([
    read.fetch<{ gitVersion: string }>({ path: '/version' }),
    Promise.all(WORKLOAD_TYPES.map((type) => read.list(type, {}))).then((lists) => lists.flat()),
    Promise.all([
      ...[cronJobs, jobs, pods].map((type) => read.list<KubeObject>(type, {})),
      listOfOlm(subscriptions, read),
    ]),
  ]);
  const rules = policy.spec.operators?.filter(({ rollbackOnFailure }) => rollbackOnFailure) ?? [];
  const guarded = await Promise.all(
    workloads.flatMap((workload) => {
      const rule = rules.find((each) => isCalled(workload.metadata, each.name));
      const checks = Promise.all(rule?.checks?.map((check) => judge(check, cloudWatch, read)) ?? []);
      return rule ? checks.then((judged) => ({ workload, rule, checks: judged })) : [];
    }),
  );
  read.watch(guarded.map(({ workload }) => workload));
  const subjects = [...workloads, ...others.flat().filter((each) => !isFromTemplate(each))];
  return { admission, kubernetes: versionIn(gitVersion), subjects, guarded };
}

export const policyReconciler = (cloudWatch: CloudWatch): Reconciler =>
  defineReconciler<PolicySpec, PolicyStatus, Observation, PolicyStep, Memo>({
    kind: operatorPolicies,
    observe: (policy, read) => observe(policy, read, cloudWatch),
    decide: decidePolicy,
    actions: {
      async writeAdmission({ type, manifest, live }, { memo }, write, work) {
        const { spec } = (live ?? {}) as { spec?: unknown };
        const changes = {
          metadata: { annotations: manifest.metadata.annotations },
          spec: mergePatch(spec, manifest.spec),
        };
        const { generation } = live ? (await write.patch(type, live.metadata, changes)).metadata : { generation: 1 };
        if (!live) await write.create(type, manifest);
        await work.remember({
          ...memo,
          writtenAt: work.clock().getTime(),
          written: { ...memo?.written, [type.kind]: generation },
        });
      },
      removeAdmission: ({ type, live }, _, write) => write.delete(type, live.metadata),
    },
    registry: combineRegistries({ actions: { rollBackOperator }, checks: restartRegistry.checks }),
    needsCleanUp: ({ metadata }) => metadata.namespace === SYSTEM_NAMESPACE,
  });
