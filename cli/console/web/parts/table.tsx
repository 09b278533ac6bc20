import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';

export const PAGE = 100;

export type Column<Row> = [heading: string, cell: (row: Row) => ComponentChildren, look?: 'wide' | 'number'];

interface TableProps<Row> {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  keyOf: (row: Row) => string;
  empty?: ComponentChildren;
  /** How many rows are shown at first. */
  first?: number;
  /** Given while there are more rows to fetch. */
  fetchMore?: () => void;
}

/** Renders one page of rows at a time, however many there are. */
export function Table<Row>({ label, rows, columns, keyOf, empty, first = PAGE, fetchMore }: TableProps<Row>) {
  const [shown, setShown] = useState(first);
  if (rows.length === 0) return <>{empty}</>;
  function showMore() {
    setShown(shown + PAGE);
    fetchMore?.();
  }
  return (
    <div class="card table" role="group" aria-label={label} tabIndex={0}>
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(([heading, , look]) => (
              <th scope="col" class={look}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map((row) => (
            <tr key={keyOf(row)}>
              {columns.map(([heading, cell, look]) => (
                <td class={look} data-heading={heading}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {(rows.length > shown || fetchMore) && (
        <p class="more">
          {fetchMore
            ? `The first ${Math.min(shown, rows.length)}`
            : `${shown} of ${rows.length.toLocaleString('en-US')}`}
          <button onClick={showMore}>Show more</button>
        </p>
      )}
    </div>
  );
}
