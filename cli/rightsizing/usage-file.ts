import { parse } from 'csv-parse/sync';
import type { Sample } from '../../functions/rightsizing/definition.js';
import { messageOf, UserError } from '../../shared/errors.js';
import { parseQuantity } from '../../shared/kube/quantity.js';
import { readText, titleOfFile } from '../../shared/text-file.js';
import { highest } from '../../shared/statistics.js';
import { type DateOrder, dateOrderOf, parseTimestamp } from './timestamps.js';

export const MAX_MIB = 128;
const COLUMNS = ['workload', 'timestamp', 'cpu', 'memory'] as const;
const DELIMITERS = [',', ';', '\t', '|'];
const HEADER_WITHIN = 20;
/** No number or time is longer, and the patterns that read them are slow on long text. */
const MAX_VALUE_LENGTH = 64;
/** How exporters and spreadsheets write that there is no value. */
const NO_VALUE = /^(|-|nan|[+-]?inf(inity)?|null|none|#?n\/?a|#div\/0!|#num!|#value!)$/i;
/** No process uses this little memory, so a smaller value means that the column is not in bytes. */
const LEAST_BYTES = 2 ** 16;

type Row = Record<(typeof COLUMNS)[number], string> & { line: number };

const headingOf = (cell: string): string => cell.replaceAll('"', '').trim().toLowerCase();

/** Finds the header line, which may come after a title. */
function headerIn(text: string, title: string): { line: number; delimiter: string } {
  const candidates = text.split('\n', HEADER_WITHIN).flatMap((line, index) =>
    DELIMITERS.map((delimiter) => {
      const cells = line.split(delimiter).map(headingOf);
      return { line: index + 1, delimiter, cells, missing: COLUMNS.filter((name) => !cells.includes(name)) };
    }),
  );
  const { line, delimiter, cells, missing } = candidates.reduce((a, b) =>
    b.missing.length < a.missing.length ? b : a,
  );
  if (missing.length > 0)
    throw new UserError(
      `${title} has no column ${missing.join(', ')}. It must be a CSV whose header has ${COLUMNS.join(', ')}.`,
    );
  const doubled = COLUMNS.find((name) => cells.indexOf(name) !== cells.lastIndexOf(name));
  if (doubled) throw new UserError(`${title} has two columns named ${doubled}. Remove one.`);
  return { line, delimiter };
}

function rowsIn(text: string, title: string): Row[] {
  const { line: from_line, delimiter } = headerIn(text, title);
  const rows: Row[] = [];
  let header: string[] | undefined;
  const on_record = (record: string[], { lines: line }: { lines: number }): undefined => {
    header ??= record.map(headingOf);
    const [workload = '', timestamp = '', cpu = '', memory = ''] = COLUMNS.map((name) =>
      record[header?.indexOf(name) ?? 0]?.trim(),
    );
    if (record.slice(header.length).some((cell) => cell.trim()))
      throw new Error(
        `Line ${line} has more cells than the header. Put quotes around a value that holds "${delimiter}"`,
      );
    if (headingOf(timestamp) !== 'timestamp' && timestamp + cpu + memory)
      rows.push({ workload, timestamp, cpu, memory, line });
  };
  try {
    parse(text, { from_line, delimiter, on_record, trim: true, relax_column_count: true, relax_quotes: true });
  } catch (error) {
    throw new UserError(`${title} is not valid CSV. ${messageOf(error)}.`);
  }
  return rows;
}

/** Returns NaN if the cell is not a number, or is ambiguous. */
function amountIn(cell: string, column: 'cpu' | 'memory'): number {
  const [, digits = '', unit = ''] =
    /^(.*?)\s*(?:([KMGT]i)B?|([numkMGT]))?$/.exec(cell)?.filter((part) => part !== undefined) ?? [];
  const number = digits.replace(/(?<=\d)[\s'’](?=\d{3})/g, '');
  // Bytes and millicores are integers, so a separator before three digits must be a thousands separator.
  const isWhole = column === 'memory' ? unit === '' : unit === 'm';
  const grouped = /^([1-9]\d{0,2}([.,])\d{3}(?:\2\d{3})*)(?!\2)([.,]\d+)?$/.exec(number);
  if (grouped && isWhole)
    return parseQuantity(`${grouped[1]?.replace(/\D/g, '')}${grouped[3]?.replace(',', '.') ?? ''}${unit}`);
  if (grouped && unit && number.includes(',')) return NaN;
  return parseQuantity(number.replace(',', '.') + unit);
}

/** Each workload's samples. */
export function readUsage(path: string, givenOrder?: DateOrder): Map<string, Sample[]> {
  const title = titleOfFile(path);
  const rows = rowsIn(readText(path, 'the usage', MAX_MIB), title);
  if (rows.length === 0) throw new UserError(`${title} has a header, and no rows.`);
  const order = dateOrderOf(
    rows.map(({ timestamp }) => timestamp.slice(0, MAX_VALUE_LENGTH)),
    givenOrder,
  );

  const usage = new Map<string, Sample[]>();
  for (const row of rows) {
    const refusal = (column: (typeof COLUMNS)[number], remedy: string) =>
      new UserError(`${title}, line ${row.line}: ${column} is ${JSON.stringify(row[column].slice(0, 60))}. ${remedy}`);
    const overlong = (['timestamp', 'cpu', 'memory'] as const).find((column) => row[column].length > MAX_VALUE_LENGTH);
    if (overlong) throw refusal(overlong, 'It is too long to be one value.');
    const amount = (column: 'cpu' | 'memory', example: string) => {
      const value = amountIn(row[column], column);
      if (Number.isNaN(value) && !NO_VALUE.test(row[column]))
        throw refusal(column, `Write ${example}, or leave it empty.`);
      return value;
    };
    const at = parseTimestamp(row.timestamp, order);
    if (!row.workload) throw refusal('workload', 'Name it on every row.');
    if (Number.isNaN(at)) throw refusal('timestamp', 'Write it as 2027-01-31T12:00:00Z, or as seconds since 1970.');
    const cpu = amount('cpu', 'cores, as 0.25 or 250m') * 1000;
    const memory = amount('memory', 'bytes, as 536870912 or 512Mi');
    if (!usage.has(row.workload)) usage.set(row.workload, []);
    usage.get(row.workload)?.push({ at, cpu, memory });
  }
  for (const [workload, samples] of usage) {
    const most = highest(samples.map(({ memory }) => memory || 0));
    if (most > 0 && most < LEAST_BYTES)
      throw new UserError(
        `In ${title}, ${JSON.stringify(workload.slice(0, 60))} has no memory above ${most} bytes. If that is another unit, write it, as in 512Mi.`,
      );
  }
  return usage;
}
