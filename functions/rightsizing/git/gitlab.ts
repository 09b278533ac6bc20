import * as z from 'zod';
import { type Call, type Host, IGNORED, type PullRequest, type Text, unlessMissing } from './host.js';

export const GITLAB_API = 'https://gitlab.com/api/v4';

export const gitLabHeaders = (token: string) => ({ 'private-token': token });

const branchSchema = z.object({ commit: z.object({ id: z.string(), message: z.string() }) });
const requestsSchema = z.array(
  z.object({
    iid: z.int(),
    web_url: z.string(),
    state: z.string(),
    description: z.string().nullable(),
    merged_at: z.string().nullish(),
    closed_at: z.string().nullish(),
    source_project_id: z.int().nullable(),
    target_project_id: z.int(),
  }),
);

/** Any other state is `opened`, or `locked` while a merge is under way. */
const ENDINGS: Partial<Record<string, PullRequest['state']>> = { merged: 'Merged', closed: 'Closed' };

const fieldsOf = ({ title, body }: Text) => ({ title, description: body });

export function gitLab(call: Call, project: string, base: string): Host {
  const root = `/projects/${encodeURIComponent(project)}`;
  const send = async (method: string, path: string, body: object) =>
    void (await call(IGNORED, method, `${root}${path}`, body));
  return {
    async latestPullRequest(branch) {
      const query = new URLSearchParams({
        source_branch: branch,
        target_branch: base,
        state: 'all',
        order_by: 'created_at',
        sort: 'desc',
        per_page: '100',
      });
      const all = await call(requestsSchema, 'GET', `${root}/merge_requests?${query.toString()}`);
      const own = all.find((each) => each.source_project_id === each.target_project_id);
      const ended = own?.merged_at ?? own?.closed_at;
      return (
        own && {
          number: own.iid,
          url: own.web_url,
          state: ENDINGS[own.state] ?? 'Open',
          body: own.description ?? '',
          endedAt: ended ? Date.parse(ended) : undefined,
        }
      );
    },
    async headOf(branch) {
      const path = `${root}/repository/branches/${encodeURIComponent(branch)}`;
      return (await call(branchSchema, 'GET', path).catch(unlessMissing))?.commit;
    },
    // For a symbolic link GitLab returns the link's own text, which is not a YAML map and so is never edited.
    async fileAt(commit, file) {
      const path = `${root}/repository/files/${encodeURIComponent(file)}?ref=${commit}`;
      const found = await call(z.object({ content: z.string() }), 'GET', path).catch(unlessMissing);
      return found && Buffer.from(found.content, 'base64');
    },
    push: ({ branch, parent, file, content, message }) =>
      send('POST', '/repository/commits', {
        branch,
        start_sha: parent,
        force: true,
        commit_message: message,
        actions: [
          { action: 'update', file_path: file, encoding: 'base64', content: Buffer.from(content).toString('base64') },
        ],
      }),
    open: (branch, text) =>
      send('POST', '/merge_requests', {
        ...fieldsOf(text),
        source_branch: branch,
        target_branch: base,
        remove_source_branch: true,
      }),
    update: (number, text) => send('PUT', `/merge_requests/${number}`, fieldsOf(text)),
    close: (number, text) => send('PUT', `/merge_requests/${number}`, { ...fieldsOf(text), state_event: 'close' }),
  };
}
