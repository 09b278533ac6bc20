// Plugins for esbuild that make the AWS SDK quicker to load: a function parses its whole bundle at each cold start.
import { readFile } from 'node:fs/promises';

/**
 * A client describes all its operations in one file. Their computed keys look like side effects to esbuild, which
 * then keeps them all: 600 kB for EC2. The same keys as literals let it keep only those in use.
 */
export const shakeableSchemas = {
  name: 'shakeable-schemas',
  setup(build) {
    build.onLoad({ filter: /@aws-sdk.client-[\w-]+.dist-es.schemas.schemas_\d+\.js$/ }, async ({ path }) => {
      const source = await readFile(path, 'utf8');
      const strings = new Map(
        [...source.matchAll(/^const (_\w+) = ("\w+");$/gm)].map(([, name, text]) => [name, text]),
      );
      const literal = (key, name) => (strings.has(name) ? `${strings.get(name)}:` : key);
      return { contents: source.replace(/\[(_\w+)\]:/g, literal) };
    });
  },
};

/** Lambda puts the role's keys in the environment, so a function needs no code for SSO, profiles or metadata services. */
export const keysFromEnvironment = {
  name: 'keys-from-environment',
  setup(build) {
    build.onLoad({ filter: /@aws-sdk.credential-provider-node.dist-es.index\.js$/ }, () => ({
      contents: "export { fromEnv as defaultProvider } from '@aws-sdk/credential-provider-env';",
    }));
  },
};

/** One late import makes esbuild wrap all that it reaches, most of the SDK's core, in closures that are parsed twice. */
export const plainImports = {
  name: 'plain-imports',
  setup(build) {
    build.onLoad({ filter: /@smithy.core.dist-es.submodules.protocols.HttpProtocol\.js$/ }, async ({ path }) => {
      const source = await readFile(path, 'utf8');
      const late = /const (\{[^}]+\}) = await import\(("@smithy\/core\/event-streams")\);/;
      const [, names, module] = late.exec(source) ?? [];
      return names && { contents: `import ${names} from ${module};\n${source.replace(late, '')}` };
    });
  },
};
