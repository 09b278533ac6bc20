import { audited } from '../../shared/api/audited.js';
import { ApiError } from '../../shared/api/context.js';
import { TEST_TYPE } from '../../shared/notifications/routes.js';
import { ChannelStore } from '../../shared/store/channels.js';
import { counted } from '../../shared/words.js';
import type { Call, Operation } from './backend.js';
import type { ChannelView } from './responses.js';

export async function channelViews({ routes, table }: Call): Promise<ChannelView[]> {
  const health = routes.length > 0 ? await new ChannelStore(table).all() : undefined;
  return routes.map(({ name, service, owners, severities }) => {
    const { acceptedAt, error, test } = health?.get(name) ?? {};
    return { name, service, owners, severities, acceptedAt, error, test };
  });
}

export const channels: Operation<'channels'> = async (_, call) => ({ channels: await channelViews(call) });

/** The test is published on the Notices topic, so that it takes the whole path of a real notice. */
export const testChannels: Operation<'testChannels'> = async ({ route }, call) => {
  const { routes, caller, correlationId } = call;
  const names = routes.map(({ name }) => name);
  if (names.length === 0)
    throw new ApiError(409, 'NoRoutes', 'The deployment has no routes. Add them to the setting notifications.');
  if (route !== undefined && !names.includes(route))
    throw new ApiError(
      404,
      'UnknownRoute',
      `There is no route ${JSON.stringify(route)}. There are: ${names.join(', ')}.`,
    );

  await audited({}, { action: 'testChannels', why: 'To check the routes.', after: route ?? names }, call, () =>
    call.notify({
      subject: `Outrigger: a test from the deployment ${call.deployment}`,
      text: `${caller} ran "outrigger notify test". Nothing is wrong.`,
      attributes: { type: TEST_TYPE, test: correlationId, ...(route && { route }) },
    }),
  );
  const message = `A test was sent to ${counted(route ? 1 : names.length, 'route')}. Ask /v1/channels for the test ${correlationId}.`;
  return { message, correlationId };
};
