import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { jest } from '@jest/globals';
import { connectAsUser } from '../../../cli/cluster/connect.js';
import { loadKubeconfig } from '../../../cli/cluster/kubeconfig.js';

const environment = { ...process.env };
let folder;
beforeEach(() => (folder = mkdtempSync(join(tmpdir(), 'outrigger-'))));
afterEach(() => {
  rmSync(folder, { recursive: true });
  process.env = { ...environment };
});

const kubeconfig = (name, cluster, { user = { token: 't' }, namespace, isCurrent = true } = {}) => ({
  'current-context': isCurrent ? name : undefined,
  clusters: [{ name, cluster }],
  users: [{ name, user }],
  contexts: [{ name, context: { cluster: name, user: name, namespace } }],
});

/** A file that is undefined does not exist. */
function useFiles(...files) {
  const paths = files.map((_, index) => join(folder, `config-${index}`));
  files.forEach((file, index) => file && writeFileSync(paths[index], file.trim?.() ?? JSON.stringify(file)));
  process.env.KUBECONFIG = paths.join(delimiter);
  delete process.env.KUBERNETES_SERVICE_HOST;
}

test('several files merge as they do for kubectl: the first to define a name or a current context wins', () => {
  useFiles(
    undefined,
    ' ',
    kubeconfig('dev', { server: 'https://dev.test' }, { isCurrent: false }),
    kubeconfig('staging', { server: 'https://staging.test/' }, { namespace: 'shop' }),
    kubeconfig('staging', { server: 'https://other.test' }),
    kubeconfig('prod', { server: 'https://prod.test' }),
  );
  expect(loadKubeconfig()).toMatchObject({ server: 'https://staging.test', namespace: 'shop' });
  expect(loadKubeconfig('prod')).toMatchObject({ server: 'https://prod.test', namespace: 'default' });
});

test.each([
  ['no file', [undefined], /There is no kubeconfig at .*update-kubeconfig/],
  ['no current context', [kubeconfig('dev', { server: 'https://dev.test' }, { isCurrent: false })], /one of: dev\.$/],
  ['bad YAML, which it does not quote', ['users:\n- token: hunter2\n a: ['], /^Cannot read the kubeconfig [^\n]*$/],
])('with %s, it says what to do', (_, files, message) => {
  useFiles(...files);
  expect(() => loadKubeconfig()).toThrow(message);
});

test.each([
  ['https://prod.test', 'http://proxy.test:3128'],
  ['https://direct.test', undefined],
  ['https://127.0.0.1:6443', undefined],
])('HTTPS_PROXY sends %s through %s', (server, proxy) => {
  useFiles(kubeconfig('prod', { server }));
  for (const name of Object.keys(process.env)) if (/proxy$/i.test(name)) Reflect.deleteProperty(process.env, name);
  Object.assign(process.env, { HTTPS_PROXY: 'http://proxy.test:3128', NO_PROXY: 'direct.test' });
  expect(loadKubeconfig().config.getCurrentCluster().proxyUrl || undefined).toBe(proxy);
});

describe('against a server', () => {
  let server, cluster, stderr;
  const get = async () => (await connectAsUser()).kube.request({ method: 'GET', path: '/version' });
  const plugin = (script) => ({ exec: { command: process.execPath, args: ['-e', script] } });

  beforeEach(async () => {
    stderr = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
    const names = ['-subj', '/CN=api', '-addext', 'subjectAltName=IP:127.0.0.1'];
    const key = ['-newkey', 'ed25519', '-nodes', '-keyout', 'key.pem'];
    execFileSync('openssl', ['req', '-x509', ...key, ...names, '-out', 'ca.pem'], { cwd: folder, stdio: 'ignore' });
    const pair = { key: readFileSync(join(folder, 'key.pem')), cert: readFileSync(join(folder, 'ca.pem')) };
    server = createServer(pair, ({ headers }, response) => response.end(JSON.stringify(headers)));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    cluster = { server: `https://127.0.0.1:${server.address().port}`, 'certificate-authority': 'ca.pem' };
  });
  afterEach(() => {
    server.close();
    stderr.mockRestore();
  });

  test('it signs in with an exec plugin, as EKS does, and impersonates whom the file names', async () => {
    const user = { ...plugin('console.log(JSON.stringify({ status: { token: "from-plugin" } }))'), as: 'viewer' };
    useFiles(kubeconfig('prod', cluster, { user }));
    expect(await get()).toMatchObject({ authorization: 'Bearer from-plugin', 'impersonate-user': 'viewer' });
  });

  test('it prefers a token file beside the kubeconfig, and impersonates groups and a uid too', async () => {
    writeFileSync(join(folder, 'token'), 'from-file\n');
    const user = { token: 'inline', tokenFile: 'token', as: 'viewer', 'as-groups': ['a', 'b'], 'as-uid': '7' };
    useFiles(kubeconfig('prod', cluster, { user }));
    expect(await get()).toMatchObject({
      authorization: 'Bearer from-file',
      'impersonate-group': 'a, b',
      'impersonate-uid': '7',
    });

    useFiles(kubeconfig('prod', cluster, { user: { token: 'inline', as: '' } }));
    expect(await get()).not.toHaveProperty('impersonate-user');
  });

  test('it runs the plugin beside the kubeconfig, tells it the API version, and shows its prompt', async () => {
    const script = `#!${process.execPath}
      console.error('Enter the code:');
      console.log(JSON.stringify({ status: { token: JSON.parse(process.env.KUBERNETES_EXEC_INFO).apiVersion } }));`;
    writeFileSync(join(folder, 'plugin'), script, { mode: 0o755 });
    useFiles(kubeconfig('prod', cluster, { user: { exec: { command: './plugin', args: null, apiVersion: 'v1' } } }));
    expect(await get()).toMatchObject({ authorization: 'Bearer v1' });
    expect(stderr).toHaveBeenCalledWith('Enter the code:\n');
  });

  test("it gives a failing plugin's own words", async () => {
    useFiles(kubeconfig('prod', cluster, { user: plugin('console.error("Token has expired"); process.exit(1)') }));
    await expect(get()).rejects.toThrow('Cannot sign in to the context "prod": Token has expired');
  });

  test('it does not trust a server that the CA has not signed for', async () => {
    useFiles(kubeconfig('prod', { server: cluster.server }));
    await expect(get()).rejects.toThrow('self-signed certificate');
  });
});
