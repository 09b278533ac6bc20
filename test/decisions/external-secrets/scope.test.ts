import { checkScope, fixedStartOf } from '../../../functions/external-secrets/aws/scope.js';

test.each([
  ['^prod/shop/.*', 'prod/shop/'],
  ['\\Aprod\\/shop\\.v1/(a|b)$', 'prod/shop.v1/'],
  ['^prod/[|(]', 'prod/'],
  ['^prod.shop/', 'prod'],
  ['^prod/shop/?', 'prod/shop'],
  ['^prod/shop/{0}', 'prod/shop'],
  ['^prod/shop/(?i)*', 'prod/shop'],
  ['^prod/shop/|bank', ''],
  ['^prod/shop/[(]|bank', ''],
  ['^prod/shop/[](]|bank', ''],
  ['^prod/shop/\\(|bank', ''],
  ['^prod/shop/\\Q(\\E|bank', ''],
  ['(?i)^prod/', ''],
  ['prod/shop/', ''],
])('every match of %s starts with "%s"', (pattern, start) => expect(fixedStartOf(pattern)).toBe(start));

test.each([
  ['secrets', 'prod/shop/*', 'prod/shop/db', true],
  ['secrets', 'prod/shop/*', 'prod/shop', false],
  ['secrets', 'prod/shop', 'prod/shop', false],
  ['secrets', 'prod/*/db', 'prod/shop/db', false],
  ['secrets', '*', 'prod', true],
  ['secrets', '*', 'outrigger', false],
  ['secrets', '*', '!prod', false],
  ['secrets', 'other', 'outrigger/main/shop', false],
  ['parameters', '/prod/shop/*', '/prod/shop', true],
  ['parameters', '/prod/shop/*', '/prod', false],
  ['parameters', '/other', '/outrigger/main/shop', true],
])('with the grant of %s %s, the path %s may be searched: %s', async (sort, grant, path, isAllowed) => {
  const tenant = { namespace: 'shop', cluster: { alias: 'main', grants: [{ namespaces: ['shop'], [sort]: [grant] }] } };
  const [{ status }] = await Promise.allSettled([checkScope(tenant, sort, { path })]);
  expect(status).toBe(isAllowed ? 'fulfilled' : 'rejected');
});
