import { execFile } from 'node:child_process';

/** Runs a command that needs no deployment, with no variable that could point it at one. */
export const offlineCli = (args) =>
  new Promise((resolve) =>
    execFile(process.execPath, ['dist/cli/main.js', ...args], { env: {} }, (_, stdout) => resolve({ stdout })),
  );
