import { met, pending, stalled } from '../../../shared/engine/findings.js';
import type { Decision } from '../../../shared/engine/reconciler.js';
import type { Secret } from '../../../shared/kube/builtins.js';
import { nextSlot } from '../../../shared/schedule/windows.js';
import { outdatedIn } from '../../../shared/secrets/content.js';
import { after, soonestAfter, timestamp } from '../../../shared/time/clock.js';
import { HOUR, MINUTE } from '../../../shared/time/duration.js';
import { decideRestarts, describeStalePods } from '../../../shared/workloads/dependents.js';
import { setUpStatements } from './catalog.js';
import { contentFor, type Credentials, credentialsFor, credentialsIn, type Turn, turnAfter } from './credentials.js';
import { type PostgresDatabase, type PostgresDatabaseStatus, sqlNamesOf } from './kind.js';
import { changeOf, CONNECTED, type DatabaseInput, type DatabaseStep, type Memo, type Observation } from './state.js';

type DatabaseDecision = Decision<PostgresDatabaseStatus, DatabaseStep, Memo>;
type Reached = Exclude<Observation, { obstacle: unknown }>;

/** A kubelet takes a minute or two to renew a mounted Secret, and the login before last is the one that changes. */
const BETWEEN_ROTATIONS = 5 * MINUTE;

const turnOf = ({ revision, user, rotatedAt, request }: Turn): Turn => ({ revision, user, rotatedAt, request });

const nextRotationOf = ({ spec: { rotation } }: PostgresDatabase, { rotatedAt }: Turn): Date | undefined =>
  rotation && nextSlot({ cron: rotation.schedule, timeZone: rotation.timeZone }, new Date(rotatedAt));

function statusOf(resource: PostgresDatabase, turn: Turn | undefined): PostgresDatabaseStatus {
  const next = turn && nextRotationOf(resource, turn);
  return {
    database: turn && sqlNamesOf(resource).database,

    login: turn?.user,
    revision: turn?.revision,
    rotatedAt: turn?.rotatedAt,
    nextRotation: next && timestamp(next),
  };
}

export function decideDatabase(input: DatabaseInput): DatabaseDecision {
  const { resource, observed, memo = {}, requests, now } = input;
  const status = statusOf(resource, memo.turn);
  if ('obstacle' in observed) return { findings: [observed.obstacle], status, wakeAt: after(now, MINUTE) };
  const { server, secret } = observed;
  const names = sqlNamesOf(resource);
  const preparing = (step: DatabaseStep): DatabaseDecision => ({
    findings: [
      pending(CONNECTED, { reason: 'Preparing', message: `Secret ${resource.spec.secretName} does not work yet.` }),
    ],
    status,
    steps: [step],
  });

  if (!server.catalog.hasDatabase && memo.host === server.admin.host) {
    const message = `The database ${names.database} has been dropped, and no empty one is put in its place. Restore it, or delete this resource and apply it again.`;
    return {
      findings: [stalled(CONNECTED, { reason: 'DatabaseLost', message })],
      status,
      wakeAt: after(now, 5 * MINUTE),
    };
  }
  const statements = setUpStatements(names, server.catalog, server.namespaceUid);
  if (statements.length > 0) {
    const message = `Set up the database ${names.database} and its roles.`;
    return preparing({ action: 'setUpDatabase', reason: 'DatabaseSetUp', target: names.database, message, statements });
  }

  const present = credentialsIn(secret, resource, memo.turn);
  // A password that cannot be had again is left to the pods that have it, and the other login takes over.
  const turn =
    (observed.extensions && memo.turn) ?? turnAfter(memo.turn, resource, timestamp(now), requests?.renew?.id);
  const credentials = present ?? credentialsFor(turn, resource, server.admin);
  const [target, content] = [secretKeyOf(resource), contentFor(credentials, resource, server.admin, server.readerHost)];
  if (present && !observed.extensions) {
    const message = `Gave the login ${present.user} the Secret's password.`;
    return preparing({ action: 'setLogin', reason: 'LoginSet', target: present.user, message, credentials });
  }
  if (!secret || outdatedIn(secret, content).length > 0) {
    const message = `Wrote Secret ${resource.spec.secretName}.`;
    return preparing({ action: 'writeConnectionSecret', reason: 'SecretWritten', target, message, credentials });
  }
  return onceConnected(input, observed, secret, credentials);
}

const secretKeyOf = ({ metadata, spec }: PostgresDatabase): string => `Secret/${metadata.namespace}/${spec.secretName}`;

function onceConnected(
  input: DatabaseInput,
  observed: Reached,
  secret: Secret,
  credentials: Credentials,
): DatabaseDecision {
  const { resource, memo = {}, requests, now } = input;
  const { metadata, spec } = resource;
  const change = changeOf(secret, memo.change);
  const restarts = observed.dependents && decideRestarts(change, observed.dependents);
  const outdated = restarts?.outdated.length ? restarts.outdated : undefined;

  const refusals = memo.refusals?.filter(({ generation }) => generation === metadata.generation);
  const lacking = spec.extensions?.filter((each) => !observed.extensions?.includes(each)) ?? [];
  const refusal = refusals?.find((each) => lacking.includes(each.name));
  const name = lacking.find((each) => !refusals?.some((refused) => refused.name === each));
  const creation = { action: 'createExtension', reason: 'ExtensionAskedFor', credentials } as const;
  const extension = name ? { ...creation, name, target: name, message: `Asked for the extension ${name}.` } : undefined;

  const [next, request] = [nextRotationOf(resource, credentials), requests?.renew?.id];
  const earliest = after(new Date(credentials.rotatedAt), BETWEEN_ROTATIONS);
  const isDue = (next !== undefined && next <= now) || (request !== undefined && request !== credentials.request);
  const { stalePods = [] } = observed;
  // The rotation changes the password of the login before, which these pods may still use.
  const isHeldBack = isDue && (outdated !== undefined || stalePods.length > 0);
  const heldBack = outdated
    ? `A rotation waits until ${outdated[0]} has the present login.`
    : `A rotation waits for pods to get the present login. ${describeStalePods(stalePods)}`;
  const isTooSoon = isDue && earliest > now;
  const later = credentialsFor(
    turnAfter(credentials, resource, timestamp(now), request),
    resource,
    observed.server.admin,
  );
  const message = `Turned Secret ${spec.secretName} to the login ${later.user}, with a new password.`;
  const rotation = {
    action: 'rotateLogin',
    reason: 'Rotated',
    target: secretKeyOf(resource),
    message,
    credentials: later,
  } as const;
  return {
    findings: [
      ...(refusal ? [stalled('Extended', { reason: 'ExtensionRefused', message: refusal.message })] : []),
      ...(isHeldBack ? [pending('Rotated', { reason: 'DependentsOutdated', message: heldBack })] : []),
      met(CONNECTED, {
        reason: 'Connected',
        message: `Secret ${spec.secretName} works.${isTooSoon ? ` A rotation waits until ${timestamp(earliest)}, for pods to get the present login.` : ''}`,
      }),
    ],
    steps: extension ? [extension] : isDue && !isHeldBack && !isTooSoon ? [rotation] : [],
    plan: restarts?.plan,
    status: { ...statusOf(resource, credentials), outdatedDependents: outdated },
    memo: {
      turn: turnOf(credentials),
      host: observed.server.admin.host,
      change: restarts?.change ?? change,
      refusals,
    },
    // Nothing tells of a change in the server.
    wakeAt: soonestAfter(now, [next, isDue ? earliest : undefined, after(now, isHeldBack ? BETWEEN_ROTATIONS : HOUR)]),
  };
}
