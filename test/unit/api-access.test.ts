import { ROUTES } from '../../functions/api-routes.js';

test('the GET routes are exactly those of the level read, since every IAM policy allows them all', () => {
  const namesOf = (matches) => Object.keys(ROUTES).filter((name) => matches(ROUTES[name]));
  expect(namesOf(({ method }) => method === 'GET')).toEqual(namesOf(({ access }) => access === 'read'));
});
