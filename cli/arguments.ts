import { InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../shared/errors.js';
import { parseDuration } from '../shared/time/duration.js';

// The flags and values that several commands take.

export const outputOption = (moreFormats: string[] = []): Option =>
  new Option('-o, --output <format>', 'for programs').choices(['json', 'yaml', ...moreFormats]);

export function milliseconds(text: string): number {
  try {
    return parseDuration(text);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export const numberBetween =
  (least: number, most: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a number from ${least} to ${most}.`);
  };
