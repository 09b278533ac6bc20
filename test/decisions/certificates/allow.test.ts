import { firstUnlisted } from '../../../functions/certificates/certificate/allow.js';
import { requestedProfile } from '../../../functions/certificates/certificate/request.js';

const allow = {
  dnsNames: ['*.{namespace}.svc', '**.Apps.example.com.'],
  ipAddresses: ['10.0.0.0/8'],
  uris: ['spiffe://cluster.local/ns/{namespace}/**', 'https://*.example.com'],
  emailAddresses: ['*@example.com'],
  commonNames: ['team:{namespace}:*'],
};

test.each([
  [{ dnsNames: ['WEB.shop.svc.', '*.shop.svc', 'a.b.apps.example.com'] }, undefined],
  [{ dnsNames: ['web.other.svc'] }, 'dnsNames'],
  [{ dnsNames: ['a.web.shop.svc'] }, 'dnsNames'],
  [{ dnsNames: ['web.shopxsvc'] }, 'dnsNames'],
  [{ dnsNames: ['web.shop.svc.evil.example'] }, 'dnsNames'],
  [{ dnsNames: ['*.svc'] }, 'dnsNames'],
  [{ ipAddresses: ['10.1.1.1', '::ffff:10.0.0.1'] }, undefined],
  [{ ipAddresses: ['11.0.0.1'] }, 'ipAddresses'],
  [{ ipAddresses: ['::1'] }, 'ipAddresses'],
  [{ uris: ['spiffe://cluster.local/ns/shop/sa/web'] }, undefined],
  [{ uris: ['spiffe://cluster.local/ns/shop/../other/sa/web'] }, 'uris'],
  [{ uris: ['https://evil.example/.example.com'] }, 'uris'],
  [{ emailAddresses: ['ops@EXAMPLE.com'] }, undefined],
  [{ emailAddresses: ['ops@example.org'] }, 'emailAddresses'],
  [{ dnsNames: ['web.shop.svc'], usages: ['server auth', 'client auth', 'digital signature'] }, undefined],
  [{ dnsNames: ['web.shop.svc'], usages: ['code signing'] }, 'usages'],
  [{ dnsNames: ['web.shop.svc'], usages: ['crl sign'] }, 'usages'],
  [{ commonName: 'web.shop.svc' }, undefined],
  [{ commonName: 'team:shop:web' }, undefined],
  [{ commonName: 'system:admin' }, 'commonNames'],
  [{ literalSubject: 'CN=web.shop.svc+CN=admin' }, 'commonNames'],
  [{ commonName: 'web.shop.svc', subject: { organizations: ['system:masters'] } }, 'subject'],
  [{ otherNames: [{ oid: '1.2.3', utf8Value: 'admin' }] }, 'subject'],
])('in the namespace shop, %j needs a wider %s', (spec, field) => {
  expect(firstUnlisted(requestedProfile(spec), allow, 'shop')?.field).toBe(field);
});

test('a type of name that is not listed is not allowed', () => {
  expect(firstUnlisted(requestedProfile({ dnsNames: ['web.shop.svc'] }), {}, 'shop')).toEqual({
    what: '"web.shop.svc"',
    field: 'dnsNames',
  });
});
