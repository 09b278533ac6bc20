import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Sql } from '../../../functions/postgres/sql.js';
import { PostgresHost } from '../../../sandbox/aws/aurora/postgres-server.js';
import { Processes } from '../../../sandbox/host/processes.js';
import { ensurePrograms } from '../../../sandbox/programs/install.js';

const folder = mkdtempSync(join(tmpdir(), 'outrigger-postgres-'));
const processes = new Processes(folder, folder);
afterAll(() => processes.stopAll().then(() => rmSync(folder, { recursive: true })));

/** Real PostgreSQL, for one test file. It starts nothing until a cluster is made. */
export const postgres = {
  host: new PostgresHost((await ensurePrograms(console.error)).postgres, folder, processes),
  sql: new Sql(),
};
