import { execFileSync } from 'node:child_process';

/** Each commit tries other calls, and a run can still be repeated. Outside a Git checkout, set FAULT_SEED. */
export const SEED =
  process.env.FAULT_SEED ?? execFileSync('git', ['rev-parse', '--short=12', 'HEAD'], { encoding: 'utf8' }).trim();
