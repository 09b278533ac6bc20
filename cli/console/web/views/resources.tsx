import { useState } from 'preact/hooks';
import { linkTo } from '../address.js';
import { all } from '../api.js';
import { useLive } from '../live.js';
import { Choice, Search, Title } from '../parts/filters.js';
import { PausedBadge } from '../parts/pauses.js';
import { Empty, Loaded } from '../parts/states.js';
import { PAGE, Table } from '../parts/table.js';
import { keyOfResource, Readiness, ResourceLink, When } from '../parts/text.js';
import type { ViewProps } from './view.js';

export function Resources({ fleet, query }: ViewProps) {
  const { cluster, kind, search } = query;
  const ready = (['true', 'false'] as const).find((each) => each === query.ready);
  const [most, setMost] = useState(PAGE);
  const live = useLive(
    () => all('resources', { cluster, kind, ready, search }, most),
    [cluster, kind, ready, search, most],
  );
  const empty =
    (cluster ?? kind ?? ready ?? search) ? (
      <Empty title="Nothing matches">
        <a href={linkTo('resources')}>Clear the search and the filters</a>
      </Empty>
    ) : (
      <Empty title="No resources yet">Apply one with kubectl, and it comes here within seconds.</Empty>
    );
  return (
    <>
      <Title text="Resources" {...{ fleet, query }}>
        <Search query={query} />
        <Choice name="kind" label="Kind" none="All kinds" options={fleet.kinds} query={query} />
        <Choice
          name="ready"
          label="Readiness"
          none="Ready or not"
          options={[
            ['false', 'Not ready'],
            ['true', 'Ready'],
          ]}
          query={query}
        />
      </Title>
      <Loaded live={live}>
        {({ items, next }) => (
          <Table
            label="Resources"
            rows={items}
            keyOf={keyOfResource}
            empty={empty}
            fetchMore={next ? () => setMost(most + PAGE) : undefined}
            columns={[
              ['Resource', (each) => <ResourceLink to={each} withKind />],
              [
                'State',
                (each) => (
                  <>
                    <Readiness of={each.ready} reason={each.reason} error={each.error} /> <PausedBadge of={each} />
                  </>
                ),
              ],
              ['Status', ({ error, message }) => error ?? message, 'wide'],
              ['Owner', ({ owner }) => owner ?? <span class="faint">–</span>],
              ['Since', ({ since }) => <When time={since} />],
            ]}
          />
        )}
      </Loaded>
    </>
  );
}
