import * as z from 'zod';

// What an alarm or alert says about itself. Its author wrote it, so it is untrusted text.

export const alertTextSchema = z.object({
  summary: z
    .string()
    .optional()
    .describe("The alert's annotation summary, or the first line of an alarm's description."),
  description: z.string().optional().describe("The alert's annotation description, or the rest of an alarm's."),
  runbookUrl: z
    .string()
    .optional()
    .describe("The alert's annotation runbook_url, or the first link in an alarm's description."),
});

export type AlertText = z.infer<typeof alertTextSchema>;

const MAX_LENGTH = { summary: 300, description: 1000, url: 1000 };

function oneLine(text = '', most: number): string | undefined {
  const characters = [...text.replace(/[\s\p{Cc}]+/gu, ' ').trim()];
  return characters.slice(0, most).join('') + (characters.length > most ? '…' : '') || undefined;
}

function webAddress(text = ''): string | undefined {
  const href = /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text).href : undefined;
  return href && href.length <= MAX_LENGTH.url ? href : undefined;
}

/** Older rules have only the annotation `message`. */
export const textOfAlert = ({ summary, description, message, runbook_url }: Record<string, string>): AlertText => ({
  summary: oneLine(summary, MAX_LENGTH.summary),
  description: oneLine(description ?? message, MAX_LENGTH.description),
  runbookUrl: webAddress(runbook_url?.trim()),
});

/** An alarm's description is Markdown, so a link may be in brackets or end a sentence. */
export function textOfAlarm(text = ''): AlertText {
  const [summary = '', ...rest] = text.trim().split('\n');
  const link = /https?:\/\/[^\s<>()"]+/.exec(text)?.[0].replace(/[.,;:]+$/, '') ?? '';
  return textOfAlert({ summary, description: rest.join(' '), runbook_url: link });
}
