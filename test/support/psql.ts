import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { ensurePrograms } from '../../sandbox/programs/install.js';
import { secretText } from '../../shared/kube/builtins.js';
import { world } from './worlds/current.js';

/** As an application would connect, from a Secret's keys alone. Gives the last statement's rows. */
export async function query(secret, statements, overrides = {}) {
  const [host, port, database, user, password, ca] = ['host', 'port', 'dbname', 'username', 'password', 'ca.crt'].map(
    (key) => secretText(secret, key),
  );
  const login = { host, port, database, user, password, ssl: { ca }, ...overrides };
  const model = world()?.postgres?.model;
  if (model) return model.run(login, statements.split('; '));
  const client = new pg.Client(login);
  client.on('error', () => {});
  try {
    await client.connect();
    return [await client.query(statements)].flat().at(-1).rows;
  } finally {
    await client.end();
  }
}

export const ORDERS = [{ item: 'anchor' }];
export const fill = (secret) => query(secret, "CREATE TABLE orders (item text); INSERT INTO orders VALUES ('anchor')");
export const ordersIn = (secret) => query(secret, 'SELECT * FROM orders');

/** The real client, with nothing but the Secret's URI and roots. */
export async function psql(secret, statement) {
  const program = join(dirname((await ensurePrograms(console.error)).postgres), 'psql');
  const folder = mkdtempSync(join(tmpdir(), 'outrigger-psql-'));
  const env = { PGSSLROOTCERT: join(folder, 'ca.crt') };
  writeFileSync(env.PGSSLROOTCERT, secretText(secret, 'ca.crt'));
  const run = promisify(execFile)(program, [secretText(secret, 'uri'), '-XAtc', statement], { env });
  return (await run.finally(() => rmSync(folder, { recursive: true }))).stdout;
}
