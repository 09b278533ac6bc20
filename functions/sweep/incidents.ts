import { mapConcurrently } from '../../shared/collections.js';
import type { IncidentStore } from '../../shared/store/incidents.js';
import { SECOND } from '../../shared/time/duration.js';

/** The sweep's read of the records is only eventually consistent, so it may not show a problem that is this new. */
const TOO_NEW_TO_JUDGE = 20 * SECOND;

/**
 * Marks the incidents whose problems are over. `problems` are all that the records showed at `readAt`. Returns whether
 * the notifier has an incident to resolve.
 */
export async function endIncidents(store: IncidentStore, problems: Set<string | undefined>, readAt: Date) {
  const all = await store.all();
  const over = all.filter(
    ({ problem, since, endedAt }) => !endedAt && !problems.has(problem) && since + TOO_NEW_TO_JUDGE < readAt.getTime(),
  );
  await mapConcurrently(over, 8, (incident) => store.end(incident, readAt));
  return over.length > 0 || all.some(({ endedAt }) => endedAt);
}
