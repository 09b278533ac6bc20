import { originOf } from '../../../functions/postgres/cluster/origin.js';
import { Tenure } from '../../../shared/tenure.js';

test.each([
  [{ state: 'creating' }, 'SourceNotReady'],
  [{ engine: 'aurora-mysql' }, 'SourceUnfit'],
])('a final snapshot with %j gives neither its data nor an empty cluster', async (given, reason) => {
  const final = { id: 'db-final-1', state: 'available', engine: 'aurora-postgresql', ...given };
  expect(
    await originOf('db', {}, { cluster: {}, tenure: new Tenure() }, { snapshots: async () => [final] }),
  ).toMatchObject({ refusal: { reason } });
});
