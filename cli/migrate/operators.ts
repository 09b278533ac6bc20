import { adapters } from '../../functions/catalog.js';
import type { Capability } from '../../shared/engine/definition.js';

export interface Operator {
  name: string;
  adapters: Capability[];
  /** Matches the API groups of its CRDs. */
  groups?: RegExp;
  /** The Helm option that keeps the CRDs at an uninstall. */
  keepOption?: string;
  /** The Helm option that installs it beside the CRDs that are already there. */
  reinstallOption?: string;
  caution?: string;
}

const KEEP_BY_ANNOTATION = `--set-json 'crds.annotations={"helm.sh/resource-policy":"keep"}'`;

const OPERATORS = {
  'cert-manager': {
    groups: /^(acme\.)?cert-manager\.io$/,
    keepOption: '--set crds.keep=true (chart 1.15 or later)',
    reinstallOption: '--set crds.enabled=true --take-ownership',
    caution: 'Keep its namespace, which holds the Secrets of the ClusterIssuers.',
  },
  'external-secrets': {
    groups: /(^|\.)external-secrets\.io$/,
    keepOption: KEEP_BY_ANNOTATION,
    // Helm keeps a CRD only if the release's own manifest has the annotation, whatever the CRD in the cluster has.
    reinstallOption: `--take-ownership ${KEEP_BY_ANNOTATION}`,
  },
  reloader: {},
};

export const OPERATOR_NAMES = Object.keys(OPERATORS);

export const operatorNamed = (name: string): Operator => ({
  name,
  adapters: adapters.filter(({ compatibility }) => compatibility === name),
  ...OPERATORS[name as keyof typeof OPERATORS],
});
