import { readBundle } from '../../../cdk/bundles.js';

// The build's plugins match the SDK's files by their form, and would do nothing, silently, if a release changed it.
const holds = (bundle, text) => readBundle(`${bundle}.cjs`).includes(text);

test('a bundle describes the operations that its function calls, and no others', () => {
  expect(['"CreateSnapshot"', '"CreateVpnConnectionResult"'].map((name) => holds('backups', name))).toEqual([
    true,
    false,
  ]);
});

test('a function takes its keys from the environment, and has no code to look elsewhere', () => {
  const sources = [
    'AWS_SECRET_ACCESS_KEY',
    'sso_start_url',
    'credential_process',
    'AWS_CONTAINER_CREDENTIALS_FULL_URI',
  ];
  expect(sources.filter((source) => holds('secrets', source))).toEqual(['AWS_SECRET_ACCESS_KEY']);
});

test("the SDK's core is loaded at once, and not from within closures", () => {
  const [, body] = /async loadEventStreamCapability\(\)\{([^}]*)/.exec(readBundle('secrets.cjs'));
  expect(body).not.toContain('await');
});
