import * as z from 'zod';
import { isObserved } from '../../../shared/mode.js';
import type { AwsPermission } from '../../../shared/sdk/core.js';
import { unique } from '../../../shared/collections.js';
import { ALIAS, list, literal } from '../../../shared/settings.js';

// The cluster setting `repositories`. Nothing else can name a host, a repository or a credential.

/** Segments that are separated by slashes, of which none is empty, `.` or `..`. */
const pathOf = (characters: string) => `(?!(.*/)?\\.\\.?(/|$))[${characters}]+(/[${characters}]+)*`;

export const YAML_PATH = new RegExp(`^(?=.{1,500}$)${pathOf('\\w.+@-')}\\.ya?ml$`);

const repository = z
  .strictObject({
    name: literal(...ALIAS),
    github: literal(new RegExp(`^(?=[^/]+/[^/]+$)${pathOf('\\w.-')}$`), 'OWNER/REPOSITORY').optional(),
    gitlab: literal(new RegExp(`^(?=.+/)${pathOf('\\w.-')}$`), "the project's path, such as group/deploy").optional(),
    apiUrl: literal(
      /^https:\/\/[\w.-]+(:\d+)?(\/[\w.-]+)*$/,
      'an https address such as https://git.example.com/api/v4',
    ).optional(),
    branch: literal(new RegExp(`^${pathOf('\\w.-')}$`), "a branch's name").default('main'),
    secretId: literal(/^[\w/+=.@-]{1,512}$/, "the name of a secret in the cluster's account and Region"),
    allow: list(
      z.strictObject({
        namespaces: list(literal(/^[a-z0-9*-]+$/, "a namespace's name, or a pattern with *"), 'at least one namespace'),
        files: list(
          literal(new RegExp(`^${pathOf('\\w.+@*{}-')}$`), 'a path such as apps/{namespace}/**'),
          'at least one path',
        ),
      }),
      'at least one entry with namespaces and files',
    ),
  })
  .refine(({ github, gitlab }) => Boolean(github) !== Boolean(gitlab), 'must have exactly one of github and gitlab');

export type Repository = z.output<typeof repository>;

export const repositoriesSetting = list(repository, 'at least one repository').refine(
  (all) => unique(all.map(({ name }) => name)).length === all.length,
  'must give each repository its own name',
);

/** An observed cluster has none, because its function must hold no credential that can write. */
export const repositoriesIn = (cluster: { mode?: string; repositories?: Repository[] }): Repository[] =>
  isObserved(cluster) ? [] : (cluster.repositories ?? []);

export const READ_GIT_CREDENTIALS: AwsPermission = {
  actions: ['secretsmanager:GetSecretValue'],
  on: {
    fromSettings: (clusters) => ({
      arns: unique(clusters.flatMap(repositoriesIn).map(({ secretId }) => `secretsmanager:secret:${secretId}-??????`)),
    }),
  },
};
