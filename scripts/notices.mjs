import { readdirSync, readFileSync } from 'node:fs';

const packageOf = (input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? [];

/** The licences of the packages whose code is in these results of esbuild's. */
export function noticesFor(builds) {
  const inputs = builds
    .flatMap(({ metafile }) => Object.values(metafile.outputs))
    .flatMap(({ inputs }) => Object.keys(inputs));
  const notifications = [...new Set(inputs.flatMap(packageOf))].map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
    const files = readdirSync(folder)
      .filter((file) => /^(licen[cs]e|notice)/i.test(file))
      .sort();
    const texts = files.map((file) => readFileSync(`${folder}/${file}`, 'utf8').trim());
    return [`=== ${name} ${version} (${license ?? 'see below'})`, ...texts].join('\n\n');
  });
  return `${[...new Set(notifications)].sort().join('\n\n')}\n`;
}
