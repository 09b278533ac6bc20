import { useEffect, useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import { messageOf } from '../../../shared/errors.js';
import { listed } from '../../../shared/words.js';
import { linkTo, useAddress } from './address.js';
import { call } from './api.js';
import { AllPauses, Deployment, titleOfDeployment } from './deployment.js';
import { useFreshness, useLive } from './live.js';
import { type View, VIEWS } from './navigation.js';
import { Acknowledgement } from './parts/command.js';
import { Pauses } from './parts/pauses.js';
import { Sidebar } from './parts/sidebar.js';
import { Alert, Empty, Loaded } from './parts/states.js';
import { SEARCH_BOX, takeSearchRequest, useShortcuts } from './shortcuts.js';
import { Help } from './views/help.js';
import type { Fleet, ViewProps } from './views/view.js';

export function App() {
  const { view: path, query } = useAddress();
  const live = useLive(() => call('clusters', {}), []);
  const view = VIEWS.find((each) => each.path === path);
  const main = useRef<HTMLElement>(null);
  const title = (path === 'resource' && query.name) || (view?.title ?? 'Not found');
  const page = path === 'resource' ? linkTo(path, query) : path;
  const deployment = live.data ? titleOfDeployment(live.data) : 'Outrigger';
  const isFresh = useFreshness();
  useShortcuts();

  useEffect(() => void (document.title = `${title} · ${deployment}`), [title, deployment]);
  useLayoutEffect(() => {
    if (query.section) return;
    scrollTo(0, 0);
    const wanted = takeSearchRequest() ? SEARCH_BOX : '[autofocus]';
    (main.current?.querySelector<HTMLElement>(wanted) ?? main.current)?.focus({ preventScroll: true });
  }, [page]);

  return (
    <Deployment.Provider value={deployment}>
      <Sidebar path={path} fleet={live.data} isLive={Boolean(live.data) && isFresh} />
      <main ref={main} tabIndex={-1}>
        {!live.data && path !== 'help' && <h1>{title}</h1>}
        <Acknowledgement key={page} />
        <Loaded live={live}>
          {(fleet) => (
            <AllPauses.Provider value={fleet.pauses}>
              <Staleness fleet={fleet} />
              <Pauses pauses={fleet.pauses.filter(({ object }) => !object)} />
              <Page key={page} view={view} fleet={fleet} query={query} />
            </AllPauses.Provider>
          )}
        </Loaded>
        {/** The help page needs no API, because it is needed most when the API is down. */}
        {live.error && !live.data && path === 'help' && <Help query={query} />}
      </main>
    </Deployment.Provider>
  );
}

function Page({ view, ...props }: ViewProps & { view?: View }) {
  const [error] = useErrorBoundary() as [unknown, unknown];
  if (error) return <Alert>This view failed: {messageOf(error)}. Is the CLI of the same release as the API?</Alert>;
  if (view) return <view.Body {...props} />;
  return (
    <>
      <h1>Not found</h1>
      <Empty title="There is no such view">
        Start from the <a href={linkTo('')}>overview</a>.
      </Empty>
    </>
  );
}

function Staleness({ fleet }: { fleet: Fleet }) {
  const stale = fleet.knowledge.filter((each) => each.stale).map(({ cluster }) => cluster);
  if (stale.length === 0) return null;
  return <p class="banner warn">Not read lately, so shown as last known: {listed(stale)}.</p>;
}
