import { useState } from 'preact/hooks';
import type { PlanView } from '../../../../functions/api-routes.js';
import { parseKey } from '../../../../shared/kube/objects.js';
import { linkTo, type Query } from '../address.js';
import { all } from '../api.js';
import { useLive } from '../live.js';
import { Title } from '../parts/filters.js';
import { isRejected, needsApproval, PlanCard } from '../parts/plan.js';
import { Empty, Loaded, Section } from '../parts/states.js';
import { Phase, ResourceLink } from '../parts/text.js';
import { momentOf, outcomeOf, Timeline } from '../parts/timeline.js';
import type { ViewProps } from './view.js';

const PAGE = 20;
const AUDIT_ENTRIES_SEARCHED = 500;

/** The oldest first within each group, so that a new plan does not move the one that someone is reading. */
const byUrgency = (a: PlanView, b: PlanView): number =>
  Number(needsApproval(b)) - Number(needsApproval(a)) || a.proposedAt.localeCompare(b.proposedAt);

/** At an approval step, a plan's id has the step's number as a suffix. */
const withoutStep = (id = ''): string => id.replace(/-\d+$/, '');

function Cards({ plans }: { plans: PlanView[] }) {
  const [shown, setShown] = useState(PAGE);
  return (
    <div class="stack">
      {plans.slice(0, shown).map((plan) => (
        <PlanCard key={plan.id} plan={plan} />
      ))}
      {plans.length > shown && <button onClick={() => setShown(shown + PAGE)}>Show more</button>}
    </div>
  );
}

function Outcome({ query: { plan, cluster, kind, namespace, name } }: { query: Query }) {
  const live = useLive(() => all('audit', { cluster, kind, namespace, name }, AUDIT_ENTRIES_SEARCHED), [plan]);
  return (
    <Loaded live={live}>
      {({ items }) => {
        const entries = items.filter((entry) => entry.plan === withoutStep(plan));
        const end = entries.find(({ action }) => action === 'endPlan');
        if (!end?.object)
          return (
            <Empty title="That plan is not open">
              Its end is not among the latest entries of the <a href={linkTo('audit')}>audit trail</a>.
            </Empty>
          );
        return (
          <div class="stack">
            <article class="card plan" aria-label="Outcome">
              <div class="heading">
                <ResourceLink to={{ cluster: end.cluster, ...parseKey(end.object) }} withKind />
                <Phase of={outcomeOf(end)} />
              </div>
              <p>{end.why}</p>
            </article>
            <Timeline moments={entries.map(momentOf)} />
          </div>
        );
      }}
    </Loaded>
  );
}

export function Plans(props: ViewProps) {
  const { cluster, plan: id } = props.query;
  const live = useLive(() => all('plans', { cluster }), [cluster]);
  return (
    <>
      <Title text="Plans" {...props}>
        {id && <a href={linkTo('plans')}>All plans</a>}
      </Title>
      <Loaded live={live}>
        {({ items }) => {
          const named = items.filter((plan) => withoutStep(plan.id) === withoutStep(id));
          if (id) return named.length > 0 ? <Cards plans={named} /> : <Outcome query={props.query} />;
          const [open, rejected] = [
            items.filter((plan) => !isRejected(plan)).sort(byUrgency),
            items.filter(isRejected),
          ];
          return (
            <>
              {open.length > 0 ? (
                <Cards plans={open} />
              ) : (
                <Empty title="No plan is waiting or running">
                  The <a href={linkTo('audit')}>audit trail</a> has those that have ended.
                </Empty>
              )}
              {rejected.length > 0 && (
                <Section title="Rejected">
                  <p class="faint">These wait for nothing. Each goes away when its change is no longer wanted.</p>
                  <Cards plans={rejected} />
                </Section>
              )}
            </>
          );
        }}
      </Loaded>
    </>
  );
}
