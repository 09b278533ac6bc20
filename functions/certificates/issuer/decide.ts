import { mergedOf } from '../../../shared/collections.js';
import type { Decision } from '../../../shared/engine/reconciler.js';
import { soonestAfter } from '../../../shared/time/clock.js';
import { decideBundles } from './bundle.js';
import type { Duty, IssuerInput, IssuerMemo, IssuerStep } from './duty.js';
import type { IssuerStatus } from './kinds.js';
import { decideRemote } from './remote.js';
import { decideLeaving, decideRollover } from './rollover/decide.js';
import { decideRoot } from './root.js';
import { decideRoutes } from './routes/decide.js';

export function decideIssuer(input: IssuerInput): Decision<IssuerStatus, IssuerStep, IssuerMemo> {
  const { resource, observed, memo, now } = input;
  if (input.deleting) return { findings: [], steps: decideLeaving(observed) };

  const signing = observed.remote ? decideRemote(resource, observed.remote, memo, now) : decideRoot(input);
  const duties: Duty[] = [
    signing,
    decideBundles(input, signing.status?.caCertificate),
    decideRoutes(input),
    decideRollover(input),
  ];
  const [own = [], ...others] = duties.map(({ findings = [] }) => findings);
  const unmet = own.filter(({ state }) => state !== 'met');
  return {
    findings: unmet.length > 0 ? unmet : [...own, ...others.flat()],
    status: mergedOf(duties, ({ status }) => status),
    memo: { ...memo, ...mergedOf(duties, ({ memo }) => memo) },
    // Each may change what the next is decided on.
    steps: duties.find(({ steps }) => steps?.length)?.steps,
    wakeAt: soonestAfter(
      now,
      duties.map(({ wakeAt }) => wakeAt),
    ),
  };
}
