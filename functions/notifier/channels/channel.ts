import * as z from 'zod';
import type { Message } from '../message.js';

export interface Post {
  url: string;
  body: string;
  headers?: Record<string, string>;
}

/** How one service is spoken to. A channel only lays out a message, and sends nothing. */
export interface Channel<Credentials = unknown> {
  /** The secret as JSON. A secret that is plain text is taken as the value of `plainField`. */
  credentials: z.ZodType<Credentials>;
  plainField: string;
  /** Completes the sentence "The secret must hold …". */
  secretFormat: string;
  postsFor(message: Message, credentials: Credentials, now: Date): Post[];
  /** Whether a 2xx answer is the service's own. A wrong address may answer 200 too. */
  isAccepted?(status: number, body: string): boolean;
}

export const defineChannel = <Credentials>(channel: Channel<Credentials>): Channel => channel;

/** An address is a credential, so plain HTTP is allowed only within the function's own host, as for an extension. */
export const secureUrl = z.url().refine((url) => /^(https:\/\/|http:\/\/127\.0\.0\.1[:/])[^@/]*(\/|$)/.test(url));

export interface Section {
  heading?: string;
  lines: string[];
  style?: 'code' | 'link';
}

/** What a chat message has below its title, in reading order. Every line is plain text. */
export function sectionsOf({ alert, summary, changes, warnings, commands, remedy, link, owner }: Message): Section[] {
  const lineOf = (text?: string) => (text ? [text] : []);
  const sections: Section[] = [
    { heading: 'The alert says', lines: lineOf(alert?.summary) },
    { heading: "The alert's runbook", lines: lineOf(alert?.url), style: 'link' },
    { lines: summary?.split('\n') ?? [] },
    { heading: 'Changes', lines: changes ?? [], style: 'code' },
    { heading: 'Warnings', lines: warnings ?? [] },
    { heading: 'Commands', lines: commands ?? [], style: 'code' },
    { heading: 'What to do', lines: lineOf(remedy) },
    { heading: 'More', lines: lineOf(link), style: 'link' },
    { heading: 'Owner', lines: lineOf(owner) },
  ];
  return sections
    .map((section) => ({ ...section, lines: section.lines.filter((line) => line.trim()) }))
    .filter(({ lines }) => lines.length > 0);
}
