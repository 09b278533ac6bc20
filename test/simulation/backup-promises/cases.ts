import fc from 'fast-check';
import { EstateRig } from '../../support/estate-rig.js';
import { enter } from '../../support/worlds/current.js';
import { MemoryWorld } from '../../support/worlds/memory.js';
import { application, defineKinds, deploy, RESOURCES, typeOf } from './applications.js';

/** `CASES=2000 npm test -- backup-promises` tries that many for each property. */
export const check = (property, usually) =>
  fc.assert(property, { numRuns: Number(process.env.CASES ?? usually), endOnFailure: Boolean(process.env.CASES) });

export const TIMEOUT = 3_600_000;

export const namespaces = fc.array(fc.array(application, { minLength: 1, maxLength: 3 }), {
  minLength: 1,
  maxLength: 2,
});

const kinds = fc.uniqueArray(fc.constantFrom(...RESOURCES), { minLength: 4, maxLength: 9 });
export const filter = fc.oneof(
  { weight: 2, arbitrary: fc.constant({}) },
  fc.constant({ labelSelector: { matchLabels: { team: 'a' } } }),
  kinds.map((includedResources) => ({ includedResources })),
);

export const takes = ({ labelSelector, includedResources }, app) =>
  (labelSelector?.matchLabels.team ?? app.label) === app.label &&
  (includedResources?.includes(typeOf(app).plural) ?? true);

/** A new world with these applications. Each one's data is its own address, until something overwrites it. */
export async function build(given) {
  await enter(new MemoryWorld('promises')).start();
  const rig = EstateRig.create();
  await defineKinds(rig);
  const [places, apps] = [[], []];
  for (const [index, applications] of given.entries()) {
    const place = await rig.world.newPlace(`team-${index}`);
    places.push(place);
    for (const each of applications) {
      const app = { ...each, name: `app${apps.length}`, place, text: `the data of app${apps.length}` };
      apps.push(app);
      await deploy(rig, place, app, app.text);
    }
  }
  await rig.world.controllers.settle();
  return { rig, places, apps };
}
