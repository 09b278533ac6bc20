import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { stop } from '../../../dist/sandbox/lifecycle.js';

export default async function stopRealCluster() {
  const folder = process.env.TEST_REAL_CLUSTER;
  try {
    await globalThis.stopRealNode();
  } finally {
    await stop(folder);
    // The folder is in memory, and its files go with the mount namespace.
    if (process.env.KEEP_LOGS) cpSync(join(folder, 'logs'), `${folder}-logs`, { recursive: true });
  }
}
