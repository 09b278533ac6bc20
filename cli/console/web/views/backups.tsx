import type { BackupSchedule } from '../../../../functions/backups/definition.js';
import { allOfKind, type WithStatus } from '../api.js';
import { useLive } from '../live.js';
import { Title } from '../parts/filters.js';
import { Empty, Loaded } from '../parts/states.js';
import { Table } from '../parts/table.js';
import { Badge, keyOfResource, ResourceLink, tally, Tiles, When } from '../parts/text.js';
import type { ViewProps } from './view.js';

type Status = NonNullable<BackupSchedule['status']>;
type Schedule = WithStatus<Status>;

const verdictOn = (type: string, { status }: Schedule) => status.conditions?.find((each) => each.type === type)?.status;

const rpoOf = (schedule: Schedule) => {
  const verdict = verdictOn('WithinRpo', schedule);
  return verdict === 'True' && !schedule.status.lastGoodTimestamp ? 'Not yet due' : verdict;
};

const Verdict = ({ of, words: [good, bad, none] }: { of?: string; words: string[] }) =>
  of === 'True' ? (
    <Badge tone="good">{good}</Badge>
  ) : of === 'False' ? (
    <Badge tone="bad">{bad}</Badge>
  ) : (
    <Badge tone="plain">{of ?? none}</Badge>
  );

export function Backups(props: ViewProps) {
  const { cluster } = props.query;
  const live = useLive(() => allOfKind<Status>('BackupSchedule', cluster), [cluster]);
  return (
    <>
      <Title text="Backups" {...props} />
      <Loaded live={live}>
        {(all) => (
          <>
            <Tiles
              of={[
                ['Schedules', all.length],
                tally('Past their RPO', all.filter((each) => verdictOn('WithinRpo', each) === 'False').length, 'bad'),
                tally('Failed their drill', all.filter((each) => verdictOn('Drilled', each) === 'False').length, 'bad'),
                tally('Never drilled', all.filter((each) => !verdictOn('Drilled', each)).length, 'warn'),
              ]}
            />
            <Table
              label="Backup schedules"
              rows={all.toSorted((a, b) => Number(a.ready === 'True') - Number(b.ready === 'True'))}
              keyOf={keyOfResource}
              empty={
                <Empty title="No BackupSchedules">
                  Apply one with a drill, and its rpo and its drills are watched here.
                </Empty>
              }
              columns={[
                ['Schedule', (each) => <ResourceLink to={each} />],
                ['RPO', (each) => <Verdict of={rpoOf(each)} words={['Met', 'Missed', 'Not set']} />],
                ['Last good', ({ status }) => <When time={status.lastGoodTimestamp} />],
                ['Next', ({ status }) => <When time={status.nextBackup} />],
                ['Kept', ({ status }) => status.backups ?? 0, 'number'],
                [
                  'Drill',
                  (each) => <Verdict of={verdictOn('Drilled', each)} words={['Passed', 'Failed', 'None yet']} />,
                ],
                ['Restored in', ({ status }) => status.restoreTime ?? '–', 'number'],
                ['Status', ({ message }) => message, 'wide'],
              ]}
            />
          </>
        )}
      </Loaded>
    </>
  );
}
