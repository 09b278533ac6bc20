import { shortened } from '../../../shared/digest.js';
import { GROUP } from '../../../shared/names.js';
import { matches } from '../../../shared/patterns.js';
import type { ClusterEntry, Why } from '../../../shared/sdk/core.js';
import type { Workload } from '../../../shared/workloads/types.js';
import type { Rightsizer } from '../kind.js';
import { sizeOf } from '../workload/size.js';
import { repositoriesIn, type Repository, YAML_PATH } from './repositories.js';

// Reads the annotations that say where a workload's size is written. Tenants write them, so they are not trusted.

export const ANNOTATIONS = {
  repository: `${GROUP}/git-repository`,
  file: `${GROUP}/git-file`,
  helmValues: `${GROUP}/helm-values`,
};

/** For each container, the keys that lead to its resources in a chart's values. */
export type ValuesKeys = { container: string; keys: string[] }[];

export interface Source {
  repository: Repository;
  file: string;
  /** The workload's own branch. */
  branch: string;
}

type Annotated = { resource: Rightsizer; workload: Workload };

const annotationOf = ({ resource, workload }: Annotated, name: string): string | undefined =>
  resource.metadata.annotations?.[name] ?? workload.metadata.annotations?.[name];

export const namesGitFile = (annotated: Annotated): boolean => annotationOf(annotated, ANNOTATIONS.file) !== undefined;

const invalid = (name: string, expected: string): Why => ({
  reason: 'InvalidGitSource',
  message: `The annotation ${name} must be ${expected}.`,
});

const VALUES_ENTRY = /^(?:([a-z0-9-]+)=)?([\w-]{1,100}(?:\.[\w-]{1,100}){0,9})$/;

/** Parses `resources`, which is for the first container, or `app=resources,proxy=proxy.resources`. */
export function valuesKeysOf(annotated: Annotated): ValuesKeys | Why | undefined {
  const text = annotationOf(annotated, ANNOTATIONS.helmValues);
  if (text === undefined) return undefined;
  const { spec } = annotated.workload.spec.template;
  const entries = text.split(',').map((entry) => {
    const [, container = spec.containers[0]?.name ?? '', path] = VALUES_ENTRY.exec(entry.trim()) ?? [];
    return { container, keys: path?.split('.') ?? [] };
  });
  const isValid = entries.every(
    ({ container, keys }, index) =>
      keys.length > 0 &&
      !keys.some((key) => key in Object.prototype) &&
      sizeOf(spec).some(({ name }) => name === container) &&
      !entries.slice(0, index).some((other) => other.container === container || other.keys.join() === keys.join()),
  );
  return isValid
    ? entries
    : invalid(
        ANNOTATIONS.helmValues,
        'a different key for each container, such as "app=resources,proxy=proxy.resources"',
      );
}

export function sourceOf(annotated: Annotated, cluster: ClusterEntry): Source | Why {
  const {
    kind,
    metadata: { namespace = '', name },
  } = annotated.workload;
  const file = annotationOf(annotated, ANNOTATIONS.file) ?? '';
  if (!YAML_PATH.test(file))
    return invalid(
      ANNOTATIONS.file,
      'the path of a YAML file from the root of the repository, such as apps/web/values.yaml',
    );

  const wanted = annotationOf(annotated, ANNOTATIONS.repository);
  const [repository, another] = repositoriesIn(cluster).filter(
    ({ name, allow }) =>
      (wanted ?? name) === name &&
      allow.some(
        ({ namespaces, files }) =>
          namespaces.some((pattern) => matches(namespace, pattern)) &&
          files.some((pattern) => matches(file, pattern.replaceAll('{namespace}', namespace), '/')),
      ),
  );
  // The message is the same for a repository that does not exist, so that tenants cannot probe the settings.
  if (!repository)
    return {
      reason: 'GitFileNotAllowed',
      message: `This namespace may not change ${file} in ${wanted === undefined ? 'any' : 'that'} repository. Ask the platform team to allow it in the cluster's setting "repositories".`,
    };
  if (another)
    return invalid(ANNOTATIONS.repository, `set, because both ${repository.name} and ${another.name} allow this file`);
  // The kind comes last because Git refuses a name that ends in ".lock".
  return {
    repository,
    file,
    branch: `outrigger/${cluster.alias}/${namespace}/${shortened(name, 100)}.${kind.toLowerCase()}`,
  };
}
