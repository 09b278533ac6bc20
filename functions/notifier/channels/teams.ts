import * as z from 'zod';
import { defineChannel, type Section, sectionsOf, secureUrl } from './channel.js';

// A TextBlock renders Markdown, and a TextRun does not. A mention needs an entity, and the card has none.

/** Each line costs about 120 bytes of markup, and a message has at most 28 KB. */
const MAX_LINES = 42;

const line = (text: string, style: object = {}, spacing = 'None') => ({
  type: 'RichTextBlock',
  spacing,
  // Adaptive Cards would replace {{DATE(…)}} and {{TIME(…)}}.
  inlines: [{ type: 'TextRun', text: text.replace(/\{\{(?=DATE|TIME)/g, '{ {'), ...style }],
});

const STYLES = {
  code: () => ({ fontType: 'Monospace' }),
  link: (url: string) => ({ color: 'Accent', selectAction: { type: 'Action.OpenUrl', url } }),
};

function blocksOf({ heading, lines, style }: Section) {
  const shown = lines.length > MAX_LINES ? [...lines.slice(0, MAX_LINES), lines.slice(MAX_LINES).join(' ')] : lines;
  const blocks = shown.map((text) => line(text, style && STYLES[style](text)));
  return heading ? [line(heading, { weight: 'Bolder' }, 'Medium'), ...blocks] : blocks;
}

export const teams = defineChannel({
  credentials: z.object({ url: secureUrl }),
  plainField: 'url',
  secretFormat: "a Workflows webhook's https URL",
  postsFor(message, { url }) {
    const content = {
      $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
      type: 'AdaptiveCard',
      version: '1.4',
      msteams: { width: 'Full' },
      body: [line(message.title, { weight: 'Bolder', size: 'Medium' }), ...sectionsOf(message).flatMap(blocksOf)],
    };
    const attachments = [{ contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content }];
    return [{ url, body: JSON.stringify({ type: 'message', attachments }) }];
  },
  // A workflow answers 202, or an empty 200. A sign-in page answers 200 with text, and so did a failing old connector.
  isAccepted: (status, body) => status === 202 || body.trim() === '',
});
