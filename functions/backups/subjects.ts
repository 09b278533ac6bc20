/** The namespace of the service accounts that an RBAC subject stands for, if it stands for any. */
export const namespaceOfSubject = ({ name, namespace }: { name: string; namespace?: string }): string | undefined =>
  /^system:serviceaccounts?:([^:]+)/.exec(name)?.[1] ?? namespace;
