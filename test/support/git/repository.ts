import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const IDENTITY = ['AUTHOR', 'COMMITTER'].flatMap((who) => [
  [`GIT_${who}_NAME`, 'Test'],
  [`GIT_${who}_EMAIL`, 'test@example.com'],
  [`GIT_${who}_DATE`, '2030-01-01T00:00:00Z'],
]);

/** Git's objects never change, and fault runs read the same ones again and again. */
const answers = new Map();

/** A real, bare git repository. */
export class Repository {
  folder = mkdtempSync(join(tmpdir(), 'outrigger-git-'));
  heads = new Map();

  constructor() {
    this.git(['init', '--bare', '--template=']);
  }

  git(args, input) {
    const env = {
      PATH: process.env.PATH,
      GIT_DIR: this.folder,
      GIT_CONFIG_NOSYSTEM: '1',
      ...Object.fromEntries(IDENTITY),
    };
    return execFileSync('git', args, { env, input, encoding: 'utf8', stdio: 'pipe' });
  }

  show(...args) {
    if (!answers.has(args.join())) answers.set(args.join(), this.git(args));
    return answers.get(args.join());
  }

  head = (branch) => this.heads.get(branch);
  treeOf = (commit) => this.show('rev-parse', `${commit}^{tree}`).trim();
  messageOf = (commit) => this.show('log', '-1', '--format=%B', commit);

  setHead(branch, commit) {
    this.git(['update-ref', `refs/heads/${branch}`, commit]);
    this.heads.set(branch, commit);
  }

  entries(commit) {
    const lines = this.show('ls-tree', '-r', commit).split('\n').filter(Boolean);
    return lines.map((line) => line.split(/\s/)).map(([mode, , blob, path]) => ({ mode, blob, path }));
  }

  read(ref, path) {
    const entry = this.entries(this.head(ref) ?? ref).find((each) => each.path === path);
    return entry && this.show('cat-file', 'blob', entry.blob);
  }

  writeTree(base, path, content, mode = '100644') {
    const blob = this.git(['hash-object', '-w', '--stdin'], content).trim();
    this.git(['read-tree', base ?? '--empty']);
    this.git(['update-index', '--add', '--cacheinfo', `${mode},${blob},${path}`]);
    return this.git(['write-tree']).trim();
  }

  writeCommit = (tree, parents, message) =>
    this.git(['commit-tree', tree, ...parents.flatMap((each) => ['-p', each])], message).trim();

  /** A person's commit. */
  commit(branch, path, content, mode) {
    const parent = this.head(branch);
    this.setHead(branch, this.writeCommit(this.writeTree(parent, path, content, mode), parent ? [parent] : [], 'Edit'));
  }

  /** Fails unless the branch is on top of main. */
  merge(branch) {
    this.git(['merge-base', '--is-ancestor', 'main', branch]);
    this.setHead('main', this.head(branch));
  }

  remove = () => rmSync(this.folder, { recursive: true });
}
