import { randomText, seededRandom } from '../../../shared/testing/random.js';

// The files beside this one stand in for AWS's services in memory, at the level of the SDK's commands. Each has only
// the operations that Outrigger and its tests use. The integration tests compare what they lead to with moto's.

export const refusal = (name, message, httpStatusCode = 400) =>
  Object.assign(new Error(message), { name, $metadata: { httpStatusCode } });

export function found(thing, ...words) {
  if (!thing) throw refusal(...words);
  return thing;
}

/** `start` gives a service's operations by name. It runs when the service is first called. */
export function answering(start, seed) {
  let operations;
  return async (Client, { constructor, input }, region) => {
    if (!operations) {
      const random = seededRandom(seed, Client.name);
      operations = start((length) => randomText(random, length));
    }
    const name = constructor.name.replace(/Command$/, '');
    if (!operations[name])
      throw new Error(`The ${Client.name} in memory has no ${name}. Add it, or use test/integration.`);
    return operations[name](input, region) ?? {};
  };
}
