import { valueAt } from '../../collections.js';
import { KubeError } from '../../kube/errors.js';
import type { KubeObject } from '../../kube/objects.js';

type Test = (object: KubeObject) => boolean;

const TERM = /^(!?)([\w./-]+)(?:\s*(!=|==?)\s*([\w.-]*)|\s+(in|notin)\s*\((.*)\))?$/;

function termsOf(selector: string, valueIn: (object: KubeObject, key: string) => unknown): Test[] {
  return (selector.match(/(?:[^,(]|\([^)]*\))+/g) ?? []).map((term) => {
    const [, not, key, comparison, value = '', membership, list] = TERM.exec(term.trim()) ?? [];
    if (!key) throw new KubeError(400, `unable to parse requirement: ${term}`);
    const isNegated = not === '!' || comparison === '!=' || membership === 'notin';
    const values: unknown[] | undefined = comparison ? [value] : list?.split(',').map((each) => each.trim());
    return (object) => {
      const found = valueIn(object, key);
      return (found !== undefined && (values?.includes(found) ?? true)) !== isNegated;
    };
  });
}

/** Whether an object meets a list request's two selectors. */
export function selectorOf(labelSelector = '', fieldSelector = ''): Test {
  const tests = [
    ...termsOf(labelSelector, ({ metadata }, key) => metadata.labels?.[key]),
    ...termsOf(fieldSelector, (object, path) => valueAt(object, path.split('.')) ?? ''),
  ];
  return (object) => tests.every((test) => test(object));
}
