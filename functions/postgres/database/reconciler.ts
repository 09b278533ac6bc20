import type { Writers } from '../../../shared/engine/clients.js';
import { countRotation, partOfRotation } from '../../../shared/engine/measures.js';
import { defineReconciler } from '../../../shared/engine/reconciler.js';
import { messageOf } from '../../../shared/errors.js';
import { storeSecret } from '../../../shared/secrets/content.js';
import { restartRegistry } from '../../../shared/workloads/restart.js';
import type { Ports } from '../ports.js';
import { extensionStatement, passwordStatement } from './catalog.js';
import { contentFor, type Credentials, tenantLogin } from './credentials.js';
import { decideDatabase } from './decide.js';
import { postgresDatabases } from './kind.js';
import { observeDatabase } from './observe.js';
import type { DatabaseInput } from './state.js';

/** No such extension, no right to it, or one that it needs is missing. */
const isFinal = (error: unknown): boolean => /^(0A|42|58P01)/.test((error as { code?: string }).code ?? '');

function reached({ observed }: DatabaseInput) {
  if ('obstacle' in observed) throw new Error(observed.obstacle.message);
  return observed;
}

export function databaseReconciler(ports: Ports) {
  const { sql } = ports;
  const setLogin = ({ user, password }: Credentials, input: DatabaseInput) =>
    sql.write(reached(input).server.admin, [passwordStatement(user, password)]);

  /** The server has a password before any Secret does, so that no client ever reads one that does not work. */
  async function handOut({ credentials }: { credentials: Credentials }, input: DatabaseInput, write: Writers) {
    const { resource } = input;
    const { server, secret } = reached(input);
    await setLogin(credentials, input);
    const name = { namespace: resource.metadata.namespace, name: resource.spec.secretName, type: 'Opaque' };
    await storeSecret(write, name, secret, contentFor(credentials, resource, server.admin, server.readerHost));
    return { login: credentials.user, revision: credentials.revision };
  }

  return defineReconciler({
    kind: postgresDatabases,
    observe: (resource, read, memo?: DatabaseInput['memo']) => observeDatabase(resource, read, ports, memo),
    decide: decideDatabase,
    actions: {
      setUpDatabase: ({ statements }, input) => sql.write(reached(input).server.admin, statements),
      setLogin: ({ credentials }, input) => setLogin(credentials, input),
      writeConnectionSecret: handOut,
      rotateLogin: partOfRotation(async (step, input, write) => {
        const after = await handOut(step, input, write);
        countRotation(write, 'done');
        return after;
      }),

      async createExtension({ name, credentials }, input, _, work) {
        const { resource, memo } = input;
        const { admin, grantedExtensions } = reached(input).server;
        const tenant = tenantLogin(credentials, resource, admin);
        const isGranted = grantedExtensions.includes(name);
        try {
          await sql.write(isGranted ? { ...admin, database: tenant.database } : tenant, [extensionStatement(name)]);
          return 'created';
        } catch (error) {
          if (!isFinal(error)) throw error;
          const remedy = isGranted
            ? ''
            : " If it needs an administrator, ask the platform team for it in the cluster's postgres.extensions.";
          const message = `PostgreSQL says: ${messageOf(error)}.${remedy} It is tried again when this resource is edited.`;
          await work.remember({
            ...memo,
            refusals: [...(memo?.refusals ?? []), { name, generation: resource.metadata.generation, message }],
          });
          return 'refused';
        }
      },
    },
    registry: restartRegistry,
  });
}
