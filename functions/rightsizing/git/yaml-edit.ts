import {
  type Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  parseAllDocuments,
  stringify,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import { isRecord, sameJson } from '../../../shared/collections.js';

// Changes one value in YAML by splicing the text. Printing the parsed document again would reformat other lines.

/** A key of a map, an index of a list, or the item of a list that has this name. */
export type Step = string | number | { name: string };

/** Its message completes "The file cannot be edited, because …". It never quotes the file. */
export class EditRefused extends Error {
  override name = 'EditRefused';
}

export function documentsIn(text: string): Document.Parsed[] {
  const documents = [...parseAllDocuments(text, { merge: true })];
  if (documents.some(({ errors }) => errors.length > 0)) throw new EditRefused('it is not valid YAML');
  return documents;
}

/** Aliases become copies, so that a change to the result affects only one place. */
export function dataOf(document: Document | undefined): unknown {
  try {
    return JSON.parse(JSON.stringify(document?.toJS() ?? null));
  } catch {
    throw new EditRefused('its aliases cannot be expanded');
  }
}

function childOf(data: unknown, step: Step): unknown {
  if (typeof step === 'string') return isRecord(data) ? data[step] : undefined;
  if (!Array.isArray(data)) return undefined;
  return typeof step === 'number' ? data[step] : data.find((each) => isRecord(each) && each.name === step.name);
}

export const valueAt = (data: unknown, path: Step[]): unknown => path.reduce(childOf, data);

/** Returns the data with the value set, and with whatever leads to it. */
export function withValue(data: unknown, [step, ...rest]: Step[], value: unknown): unknown {
  if (step === undefined) return value;
  const old = childOf(data, step);
  const child = withValue(old ?? (typeof step === 'object' ? step : undefined), rest, value);
  if (typeof step === 'string') return { ...(isRecord(data) ? data : {}), [step]: child };
  const items: unknown[] = Array.isArray(data) ? data : [];
  const index = typeof step === 'number' ? step : items.indexOf(old);
  return old === undefined ? [...items, child] : items.with(index, child);
}

type Collection = YAMLMap | YAMLSeq;
type Splice = [from: number, to: number, text: string];

const isCollection = (node: unknown): node is Collection => isMap(node) || isSeq(node);
const rangeOf = (node: unknown) => (isNode(node) && node.range) || [0, 0, 0];
const lineStart = (text: string, offset: number): number => text.slice(0, offset).lastIndexOf('\n') + 1;
const columnOf = (text: string, offset: number): number =>
  text.slice(lineStart(text, offset), offset).replace('\uFEFF', '').length;

/** The offset after the line in which the text before `offset` ends. */
const lineEnd = (text: string, offset: number): number => text.indexOf('\n', offset - 1) + 1 || text.length;

const lastIn = (node: Collection): unknown =>
  isMap(node) ? (node.items.at(-1)?.value ?? node.items.at(-1)?.key) : node.items.at(-1);

/** Where a node's last value ends. A block's own range also covers the comments after it. */
const endOf = (node: unknown): number => (isCollection(node) && !node.flow ? endOf(lastIn(node)) : rangeOf(node)[1]);

const inFlow = (value: unknown): string => stringify(value, { collectionStyle: 'flow', lineWidth: 0 }).trim();

function linesAfter(text: string, offset: number, value: unknown, column: number): Splice {
  const at = lineEnd(text, offset);
  const lines = stringify(value, { lineWidth: 0 }).replace(/^(?=.)/gm, ' '.repeat(column));
  const whole = at === 0 || text[at - 1] === '\n' ? lines : `\n${lines}`;
  return [at, at, text.includes('\r\n') ? whole.replaceAll('\n', '\r\n') : whole];
}

function addition(text: string, parent: Collection, entries: unknown): Splice {
  const [start, end] = rangeOf(parent);
  if (!parent.flow) return linesAfter(text, endOf(parent), entries, columnOf(text, start));
  if (parent.items.length === 0) return [start, end, inFlow(entries)];
  const at = endOf(lastIn(parent));
  return [at, at, `, ${inFlow(entries).slice(1, -1).trim()}`];
}

/** Removes a key. A block that would be left empty becomes `{}`, and not null. */
function removal(text: string, parent: YAMLMap, index: number): Splice {
  const [before, pair, next] = [parent.items[index - 1], parent.items[index], parent.items[index + 1]];
  const [start, end] = [rangeOf(pair?.key)[0], endOf(pair?.value)];
  if (parent.flow) return next ? [start, rangeOf(next.key)[0], ''] : [before ? endOf(before.value) : start, end, ''];
  return parent.items.length === 1 ? [start, end, '{}'] : [lineStart(text, start), lineEnd(text, end), ''];
}

function replacement(text: string, node: Node, value: unknown): Splice {
  const [start, end] = rangeOf(node);
  if (start === end) {
    // An empty value's range begins after any spaces that precede a comment.
    const at = text.slice(0, start).trimEnd().length;
    return [at, at, ` ${inFlow(value)}`];
  }
  const quote = /^['"]/.exec(text.slice(start, end))?.[0];
  if (typeof value !== 'string') return [start, end, inFlow(value)];
  return [start, end, quote ? `${quote}${value}${quote}` : value];
}

function spliceFor(text: string, node: unknown, path: Step[], value: unknown): Splice {
  const [step, ...rest] = path;
  if (isScalar(node) && (step === undefined || node.value === null))
    return replacement(text, node, withValue(undefined, path, value));
  if (step === undefined || !isCollection(node) || isMap(node) !== (typeof step === 'string'))
    throw new EditRefused('an alias or another kind of value is where the size belongs');
  const index = isMap(node)
    ? node.items.findIndex(({ key }) => isScalar(key) && key.value === step)
    : node.items.findIndex((item, at) =>
        typeof step === 'object' ? isMap(item) && item.get('name') === step.name : at === step,
      );
  if (index < 0) return addition(text, node, withValue(undefined, path, value));
  if (isMap(node) && rest.length === 0 && value === undefined) return removal(text, node, index);
  return spliceFor(text, isMap(node) ? node.items[index]?.value : node.items[index], rest, value);
}

/** A whole number of cores may be written without quotes. */
const withNumbersAsText = (data: unknown): unknown =>
  JSON.parse(JSON.stringify(data, (_, value: unknown) => (typeof value === 'number' ? String(value) : value)));

/** Sets the value in one document of the text, or removes it if it is undefined. Refuses to change anything else. */
export function setValue(text: string, documentIndex: number, path: Step[], value: unknown): string {
  const documents = documentsIn(text);
  const { contents } = documents[documentIndex] ?? {};
  const [from, to, added] = contents
    ? spliceFor(text, contents, path, value)
    : linesAfter(text, text.length, withValue(undefined, path, value), 0);
  const edited = text.slice(0, from) + added + text.slice(to);

  const expected = documents.map(dataOf);
  expected[documentIndex] = withValue(expected[documentIndex], path, value);
  if (!sameJson(withNumbersAsText(documentsIn(edited).map(dataOf)), withNumbersAsText(expected)))
    throw new EditRefused('the edit would change other values too, as it does through an anchor or a merge key');
  return edited;
}
