import { digestOf } from '../../../shared/digest.js';
import { jsonAs } from '../../../shared/json.js';
import { oneLine } from '../../../shared/notifications/details.js';
import { DEFAULTS } from '../kind.js';
import { effectOf } from '../cost.js';
import { formatAmount } from '../recommender/estimate.js';
import type { Advice } from '../workload/advice.js';
import { pairsOf, shrinks } from '../workload/size.js';
import type { WorkloadFacts } from '../workload/state.js';
import type { Text } from './host.js';
import { type Proposal, proposalSchema } from './state.js';

/**
 * Text that users wrote goes into a code span on one line, where it cannot be markup or a GitLab quick action. A
 * zero-width space breaks references, because GitLab closes the issues that even a code span names.
 */
const asText = (text: string): string =>
  `\`${oneLine(text, 600)
    .replaceAll('`', "'")
    .replace(/[#@<]|:(?=\/\/)/g, '$&\u200B')}\``;

const markerOf = (proposal: Proposal): string =>
  `<!-- outrigger:${Buffer.from(JSON.stringify(proposal)).toString('base64')} -->`;

/** Bots may add text after the marker. */
export function proposalIn(body: string): Proposal | undefined {
  const [, encoded = ''] = /^<!-- outrigger:([\w+/=]+) -->\s*$/m.exec(body) ?? [];
  return jsonAs(proposalSchema, Buffer.from(encoded, 'base64').toString());
}

/** The last line of a commit's message. It shows whether the commit is still as Outrigger made it. */
export const trailerFor = (content: string): string => `Outrigger-Content: ${digestOf(content)}`;

const tableOf = ({ from, to }: Proposal): string =>
  [
    '| Container | Field | Now | Proposed |',
    '| --- | --- | --- | --- |',
    ...pairsOf(from, to)
      .filter((pair) => pair.from !== pair.to)
      .map(({ name, part, resource, ...pair }) => {
        const amounts = [pair.from, pair.to].map((each) =>
          each === undefined ? 'none' : formatAmount(resource, each),
        );
        return `| ${asText(name)} | ${part}.${resource} | ${amounts.join(' | ')} |`;
      }),
  ].join('\n');

const titleOf = ({ purpose }: Proposal, { workload: { kind, metadata } }: WorkloadFacts): string =>
  `${purpose === 'Revert' ? 'Revert the resize of' : 'Resize'} ${kind} ${metadata.namespace}/${metadata.name}`.slice(
    0,
    200,
  );

export function textOf(proposal: Proposal, facts: WorkloadFacts, { reasons, confidence }: Advice): Text {
  const { resource, state, usage } = facts;
  const { url = 'An earlier pull request', harm = 'The cause is no longer known.' } = state.git?.watch ?? {};
  const evidence =
    proposal.purpose === 'Revert'
      ? [`${url} did harm: ${asText(harm)}`, '**The workload keeps the harmful size until this is merged.**']
      : [
          `The evidence is usage from ${usage.source.title}, with ${(confidence ?? 'low').toLowerCase()} confidence:`,
          reasons.map((reason) => `- ${asText(reason)}`).join('\n'),
          shrinks(proposal.from, proposal.to)
            ? `After the merge, Outrigger watches the workload for ${resource.spec.watch ?? DEFAULTS.watch}, and opens a revert if it sees harm.`
            : 'After the merge, Outrigger opens a revert if the new pods do not become ready.',
          'Close this pull request to decline the advice for 30 days.',
        ];
  const paragraphs = [
    `This change ${effectOf(proposal.saving)}. It comes from the Rightsizer ${asText(resource.metadata.name)}.`,
    tableOf(proposal),
    ...evidence,
    markerOf(proposal),
  ];
  return { title: titleOf(proposal, facts), body: paragraphs.join('\n\n') };
}

export const withdrawalOf = (proposal: Proposal, facts: WorkloadFacts): Text => ({
  title: titleOf(proposal, facts),
  body: [
    'Outrigger closed this, because the change is no longer advised.',
    tableOf(proposal),
    markerOf({ ...proposal, isWithdrawn: true }),
  ].join('\n\n'),
});
