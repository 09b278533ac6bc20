import { defineReconciler } from '../../../shared/engine/reconciler.js';
import { ownerLabelOf } from '../../../shared/health/owner.js';
import { mergePatch } from '../../../shared/kube/merge-patch.js';
import { labelSelectorOf } from '../../../shared/kube/selectors.js';
import { MANAGED_BY } from '../../../shared/names.js';
import { WORKLOAD_TYPES } from '../../../shared/workloads/workload.js';
import { rightsizers } from '../kind.js';
import { decideSelection, isMemberOf, type SelectionObservation } from './decide.js';

export const selectionReconciler = defineReconciler({
  kind: rightsizers,
  async observe(resource, read): Promise<SelectionObservation> {
    const { namespace } = resource.metadata;
    const labelSelector = labelSelectorOf(resource.spec.selector ?? {});
    const workloads = await Promise.all(WORKLOAD_TYPES.map((type) => read.list(type, { namespace, labelSelector })));
    const all = await read.list(rightsizers, { namespace });
    read.watch(all.filter((each) => isMemberOf(resource, each)));
    return { workloads: workloads.flat().filter(({ metadata }) => !metadata.deletionTimestamp), rightsizers: all };
  },
  decide: decideSelection,
  actions: {
    async putRightsizer({ name, spec, present }, { resource }, write) {
      if (present)
        return void (await write.patch(rightsizers, present.metadata, { spec: mergePatch(present.spec, spec) }));
      const { apiVersion, kind, metadata } = resource;
      const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
      await write.create(rightsizers, {
        apiVersion,
        kind,
        spec,
        metadata: {
          name,
          namespace: metadata.namespace,
          labels: { ...MANAGED_BY, ...ownerLabelOf(metadata) },
          ownerReferences,
        },
      });
    },
    deleteRightsizer: ({ present }, _, write) => write.delete(rightsizers, present.metadata),
  },
});
