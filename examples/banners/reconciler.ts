import { met, stalled } from '../../shared/engine/findings.js';
import { defineReconciler } from '../../shared/engine/reconciler.js';
import { configMaps } from '../../shared/kube/builtins.js';
import { MANAGED_BY, MANAGED_BY_LABEL } from '../../shared/names.js';
import { banners } from './definition.js';

export const bannerReconciler = defineReconciler({
  kind: banners,

  observe: ({ metadata }, read) => read.get(configMaps, metadata),

  decide({ resource: { metadata, spec }, observed, now }) {
    if (observed && observed.metadata.labels?.[MANAGED_BY_LABEL] !== MANAGED_BY[MANAGED_BY_LABEL]) {
      const message = `ConfigMap ${metadata.name} is someone else's. Give the Banner another name.`;
      return { findings: [stalled('Written', { reason: 'NameTaken', message })] };
    }
    const until = spec.until ? new Date(spec.until) : undefined;
    const isShown = !until || now < until;
    const text = isShown ? spec.text : '';
    const why = isShown ? { reason: 'Shown', message: 'It is up.' } : { reason: 'TakenDown', message: 'It is down.' };
    const step = { action: 'write' as const, target: `ConfigMap/${metadata.name}`, to: text, ...why };
    return {
      findings: [met('Written', why)],
      status: { isShown },
      steps: observed?.data?.text === text ? [] : [step],
      wakeAt: isShown ? until : undefined,
    };
  },

  actions: {
    write({ to: text }, { resource, observed }, write) {
      if (observed) return write.patch(configMaps, observed.metadata, { data: { text } }).then(() => text);
      const metadata = { namespace: resource.metadata.namespace, name: resource.metadata.name, labels: MANAGED_BY };
      return write
        .create(configMaps, { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { text } })
        .then(() => text);
    },
  },
});
