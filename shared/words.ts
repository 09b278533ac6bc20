export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const listed = (names: string[], most = 5): string =>
  names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');

/** All of them, as in "a, b and c". */
export const series = (names: string[], conjunction: 'and' | 'or'): string =>
  names.length > 1 ? `${names.slice(0, -1).join(', ')} ${conjunction} ${names.at(-1)}` : names.join('');

/** Without its full stop, to go inside another sentence. */
export const asClause = (sentence: string): string => sentence.replace(/\.$/, '');

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
