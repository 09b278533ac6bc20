import type { ResponseOf } from '../../../../functions/api-routes.js';
import type { Parameter, Runbook, RunStatus } from '../../../../functions/containment/definition.js';
import { call } from '../api.js';
import { type Answers, Command } from './command.js';
import { nameOf } from './text.js';

type Found = ResponseOf<'resource'>;

/** A parameter's field has this prefix, so that its name cannot clash with the dialog's own fields. */
const PARAMETER = 'parameter:';

export const addressOf = ({ cluster, namespace = '', name }: Found['resource']) => ({ cluster, namespace, name });

const Lines = ({ of }: { of: string[] }) => (
  <ol class="steps">
    {of.map((line) => (
      <li>{line}</li>
    ))}
  </ol>
);

function ParameterField({ of: { name, description, values, type, default: byDefault } }: { of: Parameter }) {
  const choices = values ?? (type === 'boolean' ? ['true', 'false'] : undefined);
  const field = { name: PARAMETER + name, required: byDefault === undefined };
  return (
    <label>
      {description ? `${name}: ${description}` : name}
      {choices ? (
        <select {...field}>
          <option value="">{byDefault === undefined ? 'Choose one' : `The default, ${byDefault}`}</option>
          {choices.map((choice) => (
            <option>{choice}</option>
          ))}
        </select>
      ) : (
        <input {...field} placeholder={byDefault?.toString()} autocomplete="off" />
      )}
    </label>
  );
}

export function RunbookCommands({ resource, status = {} }: Found) {
  const { steps = [], parameters = [], warnings = [] } = status as Partial<NonNullable<Runbook['status']>>;
  function run({ reason, dryRun, ...fields }: Answers) {
    const given = Object.entries(fields).map(([field, value = '']) => [field.slice(PARAMETER.length), value] as const);
    return call('run', {
      ...addressOf(resource),
      reason,
      dryRun: dryRun === 'on',
      parameters: Object.fromEntries(given),
    });
  }
  return (
    <Command verb="Run" object={nameOf(resource)} send={run}>
      <p>A run takes these steps in {resource.cluster}, as soon as its guardrails allow:</p>
      <Lines of={steps} />
      {warnings.map((warning) => (
        <p class="banner warn">Warning: {warning}</p>
      ))}
      {(parameters as Parameter[]).map((parameter) => (
        <ParameterField of={parameter} />
      ))}
      <label class="check">
        <input type="checkbox" name="dryRun" />
        Only show what it would do
      </label>
    </Command>
  );
}

export function RunCommands({ resource, status = {}, undoSteps = [] }: Found) {
  const { phase, failure, isInForce, holds = [] } = status as Partial<RunStatus> & { holds?: string[] };
  const isAtWork = phase === 'Waiting' || phase === 'Running';
  const isLeaving = phase === 'Undoing' || phase === 'Resolving';
  const canResolve = !isLeaving && phase !== 'Resolved' && phase !== 'DryRun' && !(phase === 'Undone' && !failure);
  const [address, object] = [addressOf(resource), nameOf(resource)];
  return (
    <>
      {!isLeaving && (isAtWork || isInForce) && (
        <Command verb="Undo" object={object} look="danger" send={(answers) => call('undo', { ...address, ...answers })}>
          {isAtWork && <p>The run takes no further step.</p>}
          <p>
            {undoSteps.length > 0
              ? 'These steps take back what it has done:'
              : 'It has made no change that can be undone.'}
          </p>
          <Lines of={undoSteps} />
          {undoSteps.length > 0 && (
            <p>This brings back what the run replaced. If the fix is in Git, use Resolve instead.</p>
          )}
        </Command>
      )}
      {canResolve && (
        <Command
          verb="Resolve"
          object={object}
          look="primary"
          send={(answers) => call('resolve', { ...address, ...answers })}
        >
          <p>
            {isAtWork && 'The run takes no further step. '}
            Its page is resolved, and it can no longer be undone. A rollback is kept, and isolated pods stay isolated.
          </p>
          {holds.length > 0 && (
            <>
              <p>
                Its other holds are released, so your GitOps tool applies what Git says now, unless another run holds
                the same sync or its parent. Make sure that the fix is in Git. It holds:
              </p>
              <Lines of={holds} />
            </>
          )}
        </Command>
      )}
    </>
  );
}
