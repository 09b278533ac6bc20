import * as z from 'zod';
import { defineChannel, type Section, sectionsOf, secureUrl } from './channel.js';

// Slack shows the text of a rich text block as it is, so nothing in it can mention anyone or become markup.

const escaped = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

const headingOf = (text: string) => ({
  type: 'rich_text_section',
  elements: [{ type: 'text', text, style: { bold: true } }],
});

function elementsOf({ heading, lines, style }: Section) {
  const text = lines.join('\n');
  const body = {
    type: style === 'code' ? 'rich_text_preformatted' : 'rich_text_section',
    elements: [style === 'link' ? { type: 'link', url: text } : { type: 'text', text }],
  };
  return heading ? [headingOf(heading), body] : [body];
}

export const slack = defineChannel({
  credentials: z.object({ url: secureUrl }),
  plainField: 'url',
  secretFormat: "an incoming webhook's https URL",
  postsFor(message, { url }) {
    const parts = [[headingOf(message.title)], ...sectionsOf(message).map(elementsOf)];
    const body = {
      text: escaped(message.title), // A phone's notification shows this.
      mrkdwn: false,
      unfurl_links: false,
      unfurl_media: false,
      blocks: parts.map((elements) => ({ type: 'rich_text', elements })),
    };
    return [{ url, body: JSON.stringify(body) }];
  },
  isAccepted: (_, body) => body.trim() === 'ok',
});
