import { useState } from 'preact/hooks';
import type { ResponseOf } from '../../../../functions/api-routes.js';
import { messageOf } from '../../../../shared/errors.js';
import { call } from '../api.js';
import { addressOf } from './run-commands.js';
import { Section } from './states.js';
import { When } from './text.js';

type Saved = ResponseOf<'evidence'>;

const Log = ({ title, lines }: { title: string; lines: string[] }) =>
  lines.length === 0 ? null : (
    <>
      <strong>{title}</strong>
      <pre class="log" tabIndex={0}>
        {lines.join('\n')}
      </pre>
    </>
  );

const Subject = ({ subject, lastChanges, pods, events, logs }: Saved['subjects'][number]) => (
  <article class="card plan" aria-label={`Evidence of ${subject}`}>
    <h3>{subject}</h3>
    <Log title="Last changes" lines={lastChanges} />
    <Log title="Pods" lines={pods.map(({ name, state }) => `${name}: ${state}`)} />
    <Log title="Events" lines={events.map(({ time, on, reason, message }) => `${time} ${on} ${reason}: ${message}`)} />
    {logs.map(({ pod, container, previous, lines = [], error }) => (
      <Log
        title={`Log of ${pod}/${container}${previous ? ', before its last restart' : ''}`}
        lines={error ? [`It could not be read: ${error}`] : lines}
      />
    ))}
  </article>
);

/** Each reading is audited, so the evidence is fetched only on request. */
export function Evidence({ of }: { of: ResponseOf<'resource'>['resource'] }) {
  const [{ saved, error }, setState] = useState<{ saved?: Saved; error?: string }>({});
  const load = () =>
    call('evidence', addressOf(of)).then(
      (answer) => setState({ saved: answer }),
      (caught: unknown) => setState({ error: messageOf(caught) }),
    );
  return (
    <Section title="Evidence" aside={!saved && <button onClick={() => void load()}>Show the saved logs</button>}>
      {error && (
        <p class="banner bad" role="alert">
          {error}
        </p>
      )}
      {saved ? (
        <>
          <p class="faint">
            Saved <When time={saved.recordedAt} />, before the first step.
          </p>
          {saved.subjects.map((subject) => (
            <Subject {...subject} />
          ))}
        </>
      ) : (
        <p class="faint">Logs may be sensitive, so this needs the evidence policy, and the audit trail records it.</p>
      )}
    </Section>
  );
}
