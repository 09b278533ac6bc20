import type { ComponentChildren } from 'preact';
import { useContext, useEffect, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../../shared/errors.js';
import { Deployment } from '../deployment.js';
import { refreshAll } from '../live.js';

export type Answers = Partial<Record<string, string>>;

interface CommandProps {
  /** The label of the button, and of the dialog's confirmation button. */
  verb: string;
  /** What the command acts on, in words that follow the verb. */
  object: string;
  look?: 'primary' | 'danger';
  send: (answers: Answers) => Promise<{ message: string }>;
  /** What will happen, and fields besides the reason. */
  children: ComponentChildren;
}

const ACKNOWLEDGED = 'outrigger:acknowledged';

/** What the API answered to the last command. It is outside the command's dialog, which a refresh may remove. */
export function Acknowledgement() {
  const [message, setMessage] = useState('');
  useEffect(() => {
    const show = (event: Event) => setMessage((event as CustomEvent<string>).detail);
    addEventListener(ACKNOWLEDGED, show);
    return () => removeEventListener(ACKNOWLEDGED, show);
  }, []);
  return (
    <div class="acknowledgement" role="status">
      {message && (
        <p class="banner busy">
          <span>{message}</span>
          <button onClick={() => setMessage('')}>Dismiss</button>
        </p>
      )}
    </div>
  );
}

const acknowledge = (detail: string): void => void dispatchEvent(new CustomEvent(ACKNOWLEDGED, { detail }));

/** A button that changes something, once its dialog has been confirmed. */
export function Command(props: CommandProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button class={props.look} aria-label={`${props.verb} ${props.object}`} onClick={() => setOpen(true)}>
        {props.verb}
      </button>
      {isOpen && <Confirmation {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

function Confirmation({ verb, object, look, send, children, onClose }: CommandProps & { onClose: () => void }) {
  const [dialog, heading] = [useRef<HTMLDialogElement>(null), useId()];
  const [{ isSending, error }, setState] = useState<{ isSending?: boolean; error?: string }>({});
  const deployment = useContext(Deployment);
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function submit(form: HTMLFormElement) {
    setState({ isSending: true });
    try {
      const answers = Object.fromEntries([...new FormData(form)].filter(([, value]) => value)) as Answers;
      acknowledge((await send(answers)).message);
      dialog.current?.close();
    } catch (caught) {
      setState({ error: messageOf(caught) });
      // The refresh removes the dialog if the command no longer applies.
      acknowledge(`Not done: ${verb} ${object}. ${messageOf(caught)}`);
    }
    refreshAll();
  }

  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={onClose}>
      <form onSubmit={(event) => (event.preventDefault(), void submit(event.currentTarget))}>
        <h2 id={heading}>
          {verb} {object}?
        </h2>
        <p class="faint">On {deployment}.</p>
        {children}
        <label>
          Reason, for the audit trail
          <input name="reason" maxLength={500} autocomplete="off" autofocus />
        </label>
        {error && (
          <p class="banner bad" role="alert">
            {error}
          </p>
        )}
        <div class="buttons">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button class={look ?? 'primary'} disabled={isSending}>
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}
