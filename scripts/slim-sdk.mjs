// Plugins for esbuild that make the AWS SDK quicker to load: a function parses its whole bundle at each cold start.
import { readFile } from 'node:fs/promises';

/**
 * Makes a plugin that rewrites the files which match `filter`. It fails the build if it finds no such file, or changes
 * nothing in one, so that a new release of the SDK cannot turn it off unnoticed.
 */
export const rewriting = (name, filter, rewrite) => ({
  name,
  setup(build) {
    const errorsFor = (cause) => ({
      errors: [{ text: `${cause}. The AWS SDK has changed: update or remove "${name}" in scripts/slim-sdk.mjs.` }],
    });
    let hasMatched = false;
    build.onLoad({ filter }, async ({ path }) => {
      hasMatched = true;
      const source = await readFile(path, 'utf8');
      const contents = rewrite(source);
      return contents === source ? errorsFor(`There is nothing to rewrite in ${path}`) : { contents };
    });
    build.onEnd(() => (hasMatched ? undefined : errorsFor(`No file matches ${filter}`)));
  },
});

/**
 * A client describes all its operations in one file. Their computed keys look like side effects to esbuild, which
 * then keeps them all: 600 kB for EC2. The same keys as literals let it keep only those in use.
 */
export const shakeableSchemas = rewriting(
  'shakeable-schemas',
  /@aws-sdk.client-[\w-]+.dist-es.schemas.schemas_\d+\.js$/,
  (source) => {
    const strings = new Map([...source.matchAll(/^const (_\w+) = ("\w+");$/gm)].map(([, name, text]) => [name, text]));
    return source.replace(/\[(_\w+)\]:/g, (key, name) => (strings.has(name) ? `${strings.get(name)}:` : key));
  },
);

/** Lambda puts the role's keys in the environment, so a function needs no code for SSO, profiles or metadata services. */
export const keysFromEnvironment = rewriting(
  'keys-from-environment',
  /@aws-sdk.credential-provider-node.dist-es.index\.js$/,
  () => "export { fromEnv as defaultProvider } from '@aws-sdk/credential-provider-env';",
);

/** One late import makes esbuild wrap all that it reaches, most of the SDK's core, in closures that are parsed twice. */
export const plainImports = rewriting(
  'plain-imports',
  /@smithy.core.dist-es.submodules.protocols.HttpProtocol\.js$/,
  (source) => {
    const late = /const (\{[^}]+\}) = await import\(("@smithy\/core\/event-streams")\);/;
    const [, names, module] = late.exec(source) ?? [];
    return names ? `import ${names} from ${module};\n${source.replace(late, '')}` : source;
  },
);
