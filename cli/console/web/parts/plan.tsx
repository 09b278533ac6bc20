import { useState } from 'preact/hooks';
import type { PlanView } from '../../../../functions/api-routes.js';
import { counted } from '../../../../shared/words.js';
import { call } from '../api.js';
import { Command } from './command.js';
import { Diff } from './diff.js';
import { Badge, nameOf, Phase, ResourceLink, When } from './text.js';

const STEPS_AT_FIRST = 12;

export const needsApproval = ({ state }: PlanView): boolean => state === 'AwaitingApproval';

export const isRejected = ({ state }: PlanView): boolean => state === 'Rejected';

function Warnings({ plan }: { plan: PlanView }) {
  return (
    <>
      {plan.warnings.map((warning) => (
        <p class="banner warn">Warning: {warning}</p>
      ))}
    </>
  );
}

function Approve({ plan, override }: { plan: PlanView; override?: boolean }) {
  const steps = counted(plan.steps.filter(({ done }) => !done).length, 'step');
  return (
    <Command
      verb={override ? 'Approve anyway' : 'Approve'}
      object={`the plan of ${nameOf(plan)}`}
      look={override ? undefined : 'primary'}
      send={(answers) => call('approve', { plan: plan.id, override, ...answers })}
    >
      {override && <p class="banner warn">{plan.message} This overrides that rejection.</p>}
      <p>{plan.why}</p>
      <Warnings plan={plan} />
      <p>
        It has {steps} to take in {plan.cluster}. The approval is for plan <code>{plan.id}</code> alone, and holds for a
        day.
      </p>
    </Command>
  );
}

const Verdicts = ({ plan }: { plan: PlanView }) => (
  <div class="buttons">
    <Command
      verb="Reject"
      object={`the plan of ${nameOf(plan)}`}
      look="danger"
      send={(answers) => call('reject', { plan: plan.id, unlessApproved: true, ...answers })}
    >
      <p>{plan.onReject}</p>
    </Command>
    <Approve plan={plan} />
  </div>
);

/** Use the plan's id as the component's key, so that an open dialog never switches to another plan. */
export function PlanCard({ plan }: { plan: PlanView }) {
  const [isWhole, setWhole] = useState(false);
  const steps = isWhole ? plan.steps : plan.steps.slice(0, STEPS_AT_FIRST);
  return (
    <article class="card plan" aria-label={`Plan ${plan.id}`}>
      <div class="heading">
        <ResourceLink to={plan} withKind />
        {plan.urgency === 'containment' && <Badge tone="bad">Containment</Badge>}
        <Phase of={plan.state} />
      </div>
      <p>{plan.why}</p>
      <ol class="steps">
        {steps.map(({ description, done, ...step }) => (
          <li class={done ? 'done' : undefined}>
            {description} {done && <Badge tone="good">Done</Badge>}
            <Diff of={step} />
          </li>
        ))}
      </ol>
      {steps.length < plan.steps.length && (
        <button onClick={() => setWhole(true)}>Show all {plan.steps.length} steps</button>
      )}
      <Warnings plan={plan} />
      {needsApproval(plan) && <p class="faint">If you reject it: {plan.onReject}</p>}
      <footer>
        <small>
          Proposed <When time={plan.proposedAt} />. {plan.message}
        </small>
        {needsApproval(plan) && <Verdicts plan={plan} />}
        {isRejected(plan) && <Approve plan={plan} override />}
      </footer>
    </article>
  );
}
