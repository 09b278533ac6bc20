import { useContext } from 'preact/hooks';
import type { PauseView } from '../../../../functions/api-routes.js';
import { keyOf, parseKey } from '../../../../shared/kube/objects.js';
import { counted } from '../../../../shared/words.js';
import type { Identity } from '../address.js';
import { call } from '../api.js';
import { AllPauses } from '../deployment.js';
import { Command } from './command.js';
import { Badge, nameOf, When, whoIs } from './text.js';

type Scope = Partial<Identity>;

const titleOf = ({ cluster, kind, namespace, name }: Scope): string =>
  name ? `${kind} ${nameOf({ namespace, name })}` : cluster ? `cluster ${cluster}` : 'everything';

const scopeOf = ({ cluster, object }: PauseView): Scope => ({ cluster, ...(object && parseKey(object)) });

/** The resource's own pause, if it has one. */
export const pausesOf = (resource: Identity, pauses: PauseView[]): PauseView[] =>
  pauses.filter(({ cluster, object }) => cluster === resource.cluster && object === keyOf(resource));

export const PausedBadge = ({ of }: { of: Identity }) =>
  pausesOf(of, useContext(AllPauses)).length > 0 ? <Badge tone="warn">Paused</Badge> : null;

/** Whether `outer` applies to all that `inner` does. A run's name is its Runbook's, with a suffix. */
function covers(outer: PauseView, inner: PauseView): boolean {
  const parent = inner.object?.replace(/^RunbookRun(\/.*)-[^-]*$/, 'Runbook$1');
  if (!outer.object) return !outer.cluster || outer.cluster === inner.cluster;
  return outer.cluster === inner.cluster && [inner.object, parent].includes(outer.object);
}

export const PauseButton = ({ scope }: { scope: Scope }) => (
  <Command
    verb={scope.cluster ? 'Pause' : 'Pause everything'}
    object={scope.cluster ? titleOf(scope) : 'in all clusters'}
    send={({ all, ...answers }) => call('pause', { ...scope, ...answers, all: all === 'on' })}
  >
    <p>
      No plan starts or takes another step, containments included. Clean-up, such as rolling back a canary, goes on.
    </p>
    <label>
      For how long
      <select name="for">
        <option value="1h">An hour</option>
        <option value="4h">Four hours</option>
        <option value="24h">A day</option>
        <option value="">Until it is resumed</option>
      </select>
    </label>
    <label class="check">
      <input type="checkbox" name="all" />
      Routine work too, such as renewals and backups
    </label>
  </Command>
);

export function ResumeButton({ pause }: { pause: PauseView }) {
  const scope = scopeOf(pause);
  const others = useContext(AllPauses).filter((each) => JSON.stringify(each) !== JSON.stringify(pause));
  const wider = others.find((each) => covers(each, pause));
  const narrower = others.filter((each) => covers(pause, each));
  return (
    <Command verb="Resume" object={titleOf(scope)} send={(answers) => call('resume', { ...scope, ...answers })}>
      {wider ? (
        <p class="banner warn">
          This pause ends, but its plans do not go on, because {titleOf(scopeOf(wider))} is also paused by{' '}
          {whoIs(wider.by)}.
        </p>
      ) : (
        <p>
          The plans that this pause holds go on, once their other guardrails allow it.
          {narrower.length > 0 && ` Still in force within it: ${counted(narrower.length, 'pause')}.`}
        </p>
      )}
      {pause.object && <p>If the resource's circuit breaker is open, it is closed too.</p>}
    </Command>
  );
}

export const Pauses = ({ pauses }: { pauses: PauseView[] }) => (
  <>
    {pauses.map((pause) => {
      const { cluster, object, by, since, until, reason, all } = pause;
      return (
        <div key={`${cluster} ${object} ${since}`} class="banner warn">
          <span>
            <strong>Paused: {titleOf(scopeOf(pause))}</strong>
            {object && ` in ${cluster}`}
            {all && ', routine work too'}. By {whoIs(by)}, <When time={since} />
            {until && (
              <>
                ; it ends <When time={until} />
              </>
            )}
            . {reason}
          </span>
          <ResumeButton pause={pause} />
        </div>
      );
    })}
  </>
);
