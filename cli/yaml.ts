import { stringify } from 'yaml';

/** As YAML 1.1, which kubectl reads: there a bare "on", "yes" or "0755" is no text. */
export const asDocuments = (manifests: unknown[]): string =>
  manifests
    .map((each) => stringify(each, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 }))
    .join('---\n');
