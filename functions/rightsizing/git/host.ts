import * as z from 'zod';
import { jsonAs } from '../../../shared/json.js';
import { SECOND } from '../../../shared/time/duration.js';

// What GitHub and GitLab have in common. A merge request is called a pull request here.

export interface PullRequest {
  number: number;
  url: string;
  state: 'Open' | 'Merged' | 'Closed';
  body: string;
  /** When it was merged or closed, in epoch milliseconds. */
  endedAt?: number;
}

export interface Commit {
  id: string;
  message: string;
}

export interface Text {
  title: string;
  body: string;
}

export interface Push {
  branch: string;
  parent: string;
  file: string;
  content: string;
  message: string;
}

export interface HostReader {
  /** The newest pull request from this branch of the repository itself, and not of a fork. */
  latestPullRequest(branch: string): Promise<PullRequest | undefined>;
  headOf(branch: string): Promise<Commit | undefined>;
  /** Undefined unless the path is a regular file. */
  fileAt(commit: string, file: string): Promise<Buffer | undefined>;
}

export interface Host extends HostReader {
  /** Makes the branch one commit on top of `parent`, whatever it was before. */
  push(push: Push): Promise<void>;
  /** The hosts refuse a second open pull request from one branch, so a repeat cannot make one. */
  open(branch: string, text: Text): Promise<void>;
  update(number: number, text: Text): Promise<void>;
  close(number: number, text: Text): Promise<void>;
}

export class HostError extends Error {
  override name = 'HostError';

  constructor(
    message: string,
    /** Set if retrying will not help until someone changes a setting or a credential. */
    readonly isRefusal = false,
    readonly status?: number,
  ) {
    super(message);
  }
}

export function unlessMissing(error: unknown): undefined {
  if (error instanceof HostError && error.status === 404) return undefined;
  throw error;
}

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;
export type Call = <T>(schema: z.ZodType<T>, method: string, path: string, body?: object) => Promise<T>;

export const IGNORED = z.unknown();
const TIMEOUT = 10 * SECOND;

/** Errors never quote the host's answer, because tenants can read them. */
export const callsTo =
  (apiUrl: string, headers: () => Promise<Record<string, string>>, fetch: Fetch): Call =>
  async (schema, method, path, body) => {
    const init = {
      method,
      headers: { 'user-agent': 'outrigger', 'content-type': 'application/json', ...(await headers()) },
      body: body && JSON.stringify(body),
      // A redirect could lead the credential to an address that the settings do not name.
      redirect: 'manual' as const,
      signal: AbortSignal.timeout(TIMEOUT),
    };
    const { response, text } = await fetch(`${apiUrl}${path}`, init)
      .then(async (response) => ({ response, text: await response.text() }))
      .catch((error: Error & { cause?: { code?: string } }) => {
        throw new HostError(`The Git host could not be reached (${error.cause?.code ?? error.name})`);
      });
    const { ok, status } = response;
    const answer = ok ? jsonAs(schema, text) : undefined;
    if (answer !== undefined) return answer;
    if (ok) throw new HostError('The answer of the Git host does not follow its API', true);
    // GitHub also reports its rate limits as 403.
    if (status === 429 || (status === 403 && /rate limit/i.test(text)))
      throw new HostError('The Git host is limiting the rate of requests');
    const request = `${method} ${path.replace(/\?.*/, '')}`;
    throw new HostError(`The Git host answered ${status} to ${request}`, status < 500 && status !== 408, status);
  };
