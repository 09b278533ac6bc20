import * as z from 'zod';
import { ALIAS, choice, list, literal } from '../settings.js';
import { series } from '../words.js';

export const SERVICES = ['slack', 'teams', 'pagerDuty', 'webhook'] as const;
export const SEVERITIES = ['page', 'ticket', 'notice'] as const;

export type Service = (typeof SERVICES)[number];
export type MessageSeverity = (typeof SEVERITIES)[number];

/** The type of the notice that `outrigger notify test` publishes. */
export const TEST_TYPE = 'NotificationTest';

const credentials = z
  .strictObject({
    secretId: literal(/^[\w/+=.@-]{1,512}$/, "the name of a secret in the core stack's account and Region"),
  })
  .optional();

const routeSetting = z
  .strictObject({
    name: literal(...ALIAS).optional(),
    slack: credentials,
    teams: credentials,
    pagerDuty: credentials,
    webhook: credentials,
    owners: list(literal(/^[\w.-]{1,63}$/, "an owner label's value"), 'at least one owner').optional(),
    severities: list(choice(...SEVERITIES), 'at least one severity').optional(),
  })
  .refine(
    (route) => SERVICES.filter((service) => route[service]).length === 1,
    `must have exactly one of ${series([...SERVICES], 'and')}`,
  )
  .refine(
    ({ pagerDuty, severities }) => !(pagerDuty && severities?.includes('notice')),
    'must not send notices to PagerDuty, because nothing would resolve them. Use page or ticket',
  );

export const notificationsSetting = z
  .array(routeSetting, { error: 'must list routes, such as {slack: {secretId: outrigger/slack}}' })
  .min(1, 'must list at least one route')
  .max(50, 'must list at most 50 routes');

/** One channel, and the messages that it gets. */
export interface Route {
  name: string;
  service: Service;
  secretId: string;
  /** The default is every owner's messages, and those with no owner. */
  owners?: string[];
  severities: MessageSeverity[];
}

/** `outrigger/slack-payments` is named `slack-payments`. */
const nameOf = (secretId: string): string =>
  secretId
    .replace(/^.*\//, '')
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 40)
    .replace(/^-|-$/g, '');

export const routesIn = (settings: z.output<typeof notificationsSetting> = []): Route[] =>
  settings.flatMap(({ name, owners, severities, ...given }) =>
    SERVICES.flatMap((service) => {
      const { secretId } = given[service] ?? {};
      if (!secretId) return [];
      const byDefault: MessageSeverity[] = service === 'pagerDuty' ? ['page'] : [...SEVERITIES];
      const fallback = nameOf(secretId) || service.toLowerCase();
      return { name: name ?? fallback, service, secretId, owners, severities: severities ?? byDefault };
    }),
  );

export const takes = (route: Route, { severity, owner }: { severity: MessageSeverity; owner?: string }): boolean =>
  route.severities.includes(severity) && (route.owners?.includes(owner ?? '') ?? true);
