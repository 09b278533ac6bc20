import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { stop } from '../../dist/sandbox/lifecycle.js';
import { STATE_FOLDER } from '../../dist/sandbox/state.js';

export default async function stopSandboxes() {
  const folder = process.env.TEST_SANDBOXES;
  await Promise.all(readdirSync(folder).map((name) => stop(join(folder, name, STATE_FOLDER))));
  if (process.env.KEEP_LOGS) console.error(`The sandboxes' logs are under ${folder}.`);
  else rmSync(folder, { recursive: true });
}
