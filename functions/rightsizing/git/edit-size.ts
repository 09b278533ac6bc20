import { isScalar, stringify } from 'yaml';
import * as z from 'zod';
import { amountOf, quantityOf } from '../../../shared/kube/quantity.js';
import type { Workload } from '../../../shared/workloads/types.js';
import { pairsOf, type Size } from '../workload/size.js';
import { ANNOTATIONS, type ValuesKeys } from './source.js';
import { dataOf, documentsIn, EditRefused, setValue, type Step, valueAt, withValue } from './yaml-edit.js';

// Writes a resize into Helm values, a manifest, a strategic merge patch or a kustomization.

export interface SizeEdit {
  workload: Workload;
  from: Size;
  to: Size;
  /** Set if the file holds Helm values. */
  valuesKeys?: ValuesKeys;
}

interface Field {
  path: Step[];
  resource: string;
  from?: number;
  to?: number;
}

function resourcesPathOf({ workload, valuesKeys }: SizeEdit, name: string): Step[] {
  if (!valuesKeys) {
    const isSidecar = workload.spec.template.spec.initContainers?.some((each) => each.name === name);
    return ['spec', 'template', 'spec', isSidecar ? 'initContainers' : 'containers', { name }, 'resources'];
  }
  const { keys } = valuesKeys.find(({ container }) => container === name) ?? {};
  if (keys) return keys;
  throw new EditRefused(
    `${ANNOTATIONS.helmValues} has no key for the container ${name}. Add one, or set the container's mode to Off`,
  );
}

const fieldsOf = (edit: SizeEdit): Field[] =>
  pairsOf(edit.from, edit.to)
    .filter(({ from, to }) => from !== to)
    .map(({ name, part, ...field }) => ({ ...field, path: [...resourcesPathOf(edit, name), part, field.resource] }));

const quantityFor = ({ resource, to }: Field) => (to === undefined ? undefined : quantityOf(resource, to));

/** Only the changed fields, on top of `start`. */
export const changedValuesOf = (edit: SizeEdit, start: object = {}): unknown =>
  fieldsOf(edit).reduce<unknown>((data, field) => withValue(data, field.path, quantityFor(field)), start);

function withFields(text: string, documentIndex: number, edit: SizeEdit): string {
  return fieldsOf(edit).reduce((edited, field) => {
    const found = valueAt(dataOf(documentsIn(edited)[documentIndex]), field.path) ?? undefined;
    const isQuantity = typeof found === 'string' || typeof found === 'number';
    const amount = isQuantity ? amountOf(field.resource, found) : found;
    if (amount === field.to) return edited;
    if (amount !== undefined && amount !== field.from)
      throw new EditRefused(
        `its ${field.resource} is not what the workload runs with. Wait for the sync, or name the file that decides the size`,
      );
    return setValue(edited, documentIndex, field.path, quantityFor(field));
  }, text);
}

/** Whether an object or a patch is about the workload. A namespace may be added later, by Kustomize. */
function isAbout({ kind, metadata }: Workload, name: string, data: unknown): boolean {
  const field = (key: string) => valueAt(data, ['metadata', key]);
  return (
    valueAt(data, ['kind']) === kind &&
    field('name') === name &&
    (field('namespace') ?? metadata.namespace) === metadata.namespace
  );
}

function inKustomization(text: string, edit: SizeEdit): string {
  const { workload } = edit;
  const [document] = documentsIn(text);
  const data = dataOf(document);
  const [prefix = '', suffix = ''] = ['namePrefix', 'nameSuffix'].map(
    (key) => z.string().safeParse(valueAt(data, [key])).data,
  );
  const { name: deployed } = workload.metadata;
  // Kustomize applies its patches before it adds these to the name.
  const hasAffixes = deployed.startsWith(prefix) && deployed.endsWith(suffix);
  const name = hasAffixes ? deployed.slice(prefix.length, deployed.length - suffix.length) : deployed;
  const listed = valueAt(data, ['patches']);
  const patches: unknown[] = Array.isArray(listed) ? listed : [];

  // A patch with a target may apply to other workloads too, so it is never edited.
  const own = patches.findLastIndex((entry) => {
    const patch = valueAt(entry, ['patch']);
    return (
      typeof patch === 'string' && !valueAt(entry, ['target']) && isAbout(workload, name, dataOf(documentsIn(patch)[0]))
    );
  });
  const node = document?.getIn(['patches', own, 'patch'], true);
  const mayBeOverridden = patches
    .slice(own + 1)
    .some((entry) => valueAt(entry, ['target']) ?? valueAt(entry, ['path']));
  if (own >= 0 && !mayBeOverridden && isScalar(node) && node.type === 'BLOCK_LITERAL' && node.range) {
    const [start, end] = [text.indexOf('\n', node.range[0]) + 1, node.range[1]];
    return text.slice(0, start) + withFields(text.slice(start, end), 0, edit) + text.slice(end);
  }
  const { apiVersion, kind } = workload;
  const patch = stringify(changedValuesOf(edit, { apiVersion, kind, metadata: { name } }), { version: '1.1' });
  return setValue(text, 0, ['patches', patches.length], { patch });
}

/** Returns the same text if the file already has the new size. Throws EditRefused. */
export function withSize(file: string, text: string, edit: SizeEdit): string {
  const { workload, valuesKeys } = edit;
  const documents = documentsIn(text);
  if (valuesKeys) {
    if (documents.length > 1) throw new EditRefused('Helm values must be one document');
    return withFields(text, 0, edit);
  }
  if (/(^|\/)kustomization\.ya?ml$/.test(file)) return inKustomization(text, edit);
  const index = documents.findLastIndex((each) => isAbout(workload, workload.metadata.name, dataOf(each)));
  if (index >= 0) return withFields(text, index, edit);
  throw new EditRefused(
    `it has no ${workload.kind} ${workload.metadata.name}. Name the kustomization.yaml or, for Helm values, set ${ANNOTATIONS.helmValues}`,
  );
}
