import type { RequestOf, ResponseOf } from '../../../functions/api-routes.js';
import { SECOND } from '../../../shared/time/duration.js';
import { allPages, type PagedRoute } from '../../api/pages.js';
import type { ConsoleRoute } from '../routes.js';

const TOKEN = 'token';
/** The key under which the requested URL is kept until a token is available. */
const WANTED = 'wanted';

/** Moves the token out of the URL, so that copied links are safe to share. Returns whether the URL had a token. */
export function takeToken(): boolean {
  const [, token] = /^#token=([\w-]+)$/.exec(location.hash) ?? [];
  if (!token) return false;
  localStorage.setItem(TOKEN, token);
  history.replaceState(null, '', localStorage.getItem(WANTED) ?? '#/');
  localStorage.removeItem(WANTED);
  return true;
}

/** Longer than the console's server waits for the API. A browser has only six connections to one host. */
const TIMEOUT = 40 * SECOND;

let skew = 0;

/** The time by the API's clock, so that ages are right even if the browser's clock is wrong. */
export const now = (): number => Date.now() + skew;

export async function call<Name extends ConsoleRoute>(name: Name, input: RequestOf<Name>): Promise<ResponseOf<Name>> {
  const response = await fetch(`/api/${name}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${localStorage.getItem(TOKEN)}`, 'content-type': 'application/json' },
    body: JSON.stringify(input),
    signal: AbortSignal.timeout(TIMEOUT),
  }).catch(() => {
    throw new Error('The console does not answer. Is "outrigger ui" still running?');
  });
  const answer = (await response.json()) as { message?: string; now?: string };
  if (response.status === 401) localStorage.setItem(WANTED, location.hash);
  if (!response.ok) throw new Error(answer.message);
  if (answer.now) skew = Date.parse(answer.now) - Date.now();
  return answer as ResponseOf<Name>;
}

export const all = <Name extends PagedRoute & ConsoleRoute>(name: Name, input: RequestOf<Name>, most?: number) =>
  allPages((page) => call(name, { ...input, ...page }), most);

export type Resource = ResponseOf<'resources'>['items'][number];
export type WithStatus<Status> = Omit<Resource, 'status'> & { status: Partial<Status> };

export async function allOfKind<Status>(
  kind: string,
  cluster?: string,
  namespace?: string,
): Promise<WithStatus<Status>[]> {
  const { items } = await all('resources', { kind, cluster, namespace, status: 'true' });
  return items as WithStatus<Status>[];
}
