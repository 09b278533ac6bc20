/** A repository. Each commit maps the paths of folders to their manifests, and a revision is a commit's index. */
export class Git {
  commits = [];

  /** With `failsItsHook`, the commit has a PostSync hook that fails. */
  commit(folders, { failsItsHook = false } = {}) {
    this.commits.push({ folders: { ...this.commits.at(-1)?.folders, ...folders }, failsItsHook });
  }

  get head() {
    return this.commits.length - 1;
  }

  manifestsAt(revision, path) {
    return structuredClone(this.commits[revision].folders[path]);
  }
}
