import * as z from 'zod';
import { ALERTS } from '../../../events/outside.js';
import { digestOf } from '../../../shared/digest.js';
import { messageOf } from '../../../shared/errors.js';
import { getJson } from '../../../shared/monitoring/endpoint.js';
import type { Reader, Source } from '../../../shared/sdk/core.js';

const alertsSchema = z.array(
  z.object({
    fingerprint: z.string(),
    startsAt: z.string(),
    labels: z.record(z.string(), z.string()),
    annotations: z.record(z.string(), z.string()).nullish(),
    /** `suppressed` is silenced or inhibited. */
    status: z.object({ state: z.string() }),
  }),
);

export type Alert = z.infer<typeof alertsSchema>[number] & {
  /** Its label `cluster` has a value that is not known to mean this cluster. */
  mayBeForeign?: boolean;
};

/** An unreachable Alertmanager is reported and not thrown, because a Runbook's other triggers must still work. */
export type Alerts = { firing: Alert[] } | { error: string };

/** An Alertmanager may serve several clusters, whose workloads have the same names. */
function ownAmong(alerts: Alert[], { alias, name, prometheusLabels = {} }: Reader['cluster']): Alert[] {
  const ownNames = ['', alias, name, prometheusLabels.cluster];
  return alerts
    .filter(({ labels }) =>
      Object.entries(prometheusLabels).every(([label, value]) => (labels[label] || value) === value),
    )
    .map((alert) => ({ ...alert, mayBeForeign: !ownNames.includes(alert.labels.cluster ?? '') }));
}

/** The alerts that the cluster's Alertmanager holds, which are those that have not resolved. */
export const alertSource: Source<Alerts> = {
  kind: ALERTS.kind,
  async read(_, read) {
    const { alertmanager } = read.cluster;
    if (!alertmanager) return new Map();
    const alerts = await getJson(alertmanager, '/api/v2/alerts', {}, read)
      .then((answer): Alerts => {
        const { data } = alertsSchema.safeParse(answer);
        return data ? { firing: ownAmong(data, read.cluster) } : { error: 'Its answer is not a list of alerts' };
      })
      .catch((error: unknown) => ({ error: messageOf(error) }));
    return new Map([[ALERTS.name, alerts]]);
  },
  versionOf: (alerts) =>
    'error' in alerts
      ? 'unreachable'
      : digestOf(
          alerts.firing.map(({ fingerprint, startsAt, status }) => [fingerprint, startsAt, status.state].join()).sort(),
        ),
};

export const alertsWith = (labels: Record<string, string>, alerts: Alert[]): Alert[] =>
  alerts.filter((alert) => Object.entries(labels).every(([name, value]) => alert.labels[name] === value));
