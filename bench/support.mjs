import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { launch, stop } from '../dist/sandbox/lifecycle.js';
import { sandboxSettings } from '../dist/sandbox/settings.js';
import { Connection } from '../dist/shared/kube/connection.js';

/** Runs `work` in a sandbox of its own, which sweeps only when told to. */
export async function inSandbox(work) {
  const folder = mkdtempSync(join(tmpdir(), 'outrigger-bench-'));
  try {
    const { settings } = sandboxSettings({});
    return await work(await launch({ folder, settings, tethered: true, manualSweeps: true }, console.error));
  } finally {
    await stop(folder);
    rmSync(folder, { recursive: true, force: true });
  }
}

export const connectionTo = ({ clusters: [{ server, ca, token }] }) =>
  new Connection({ locate: async () => ({ server, ca }), token: async () => token });

export const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];
