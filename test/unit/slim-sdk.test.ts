import { build } from 'esbuild';
import { rewriting } from '../../scripts/slim-sdk.mjs';

const bundle = async (plugin) => {
  const options = { entryPoints: ['shared/names.ts'], bundle: true, write: false, logLevel: 'silent' };
  return (await build({ ...options, plugins: [plugin] })).outputFiles[0].text;
};

test('a plugin rewrites the files that it matches', async () =>
  expect(await bundle(rewriting('test', /names\.ts$/, () => 'console.log("rewritten")'))).toContain('rewritten'));

test.each([
  ['finds no file', rewriting('test', /moved\.js$/, () => ''), 'No file matches'],
  ['changes nothing', rewriting('test', /names\.ts$/, (source) => source), 'There is nothing to rewrite'],
])('a plugin that %s fails the build', (_, plugin, message) => expect(bundle(plugin)).rejects.toThrow(message));
