import { certificates, clusterIssuers, issuers, ROUTE_ANNOTATIONS } from '../../functions/certificates/definition.js';
import { ADOPT_ANNOTATION, GROUP, SYSTEM_NAMESPACE } from '../../shared/names.js';
import { type Conversion, type Converter, textOf, type Tree, treeOf, treesOf, Unconvertible } from './conversion.js';

const PRIVATE_CA_GROUP = 'awspca.cert-manager.io';
const OLD_PREFIX = 'cert-manager.io/';

/** In Outrigger these issuer types are cluster-scoped, so an Issuer of such a type becomes a ClusterIssuer. */
const isRemote = ({ kind, spec }: Tree): boolean =>
  String(kind).startsWith('AWSPCA') || treeOf(spec).acme !== undefined;

function issuerRefOf(given: Tree, conversion: Conversion): Tree {
  const { name, kind = 'Issuer', group } = given;
  if (group === PRIVATE_CA_GROUP) return { kind: 'ClusterIssuer', name };
  if (textOf(group) && group !== 'cert-manager.io')
    throw new Unconvertible(`Outrigger has no issuer like those of ${String(group)}`);
  const isIt = ({ kind: its, metadata }: Tree) =>
    its === 'Issuer' && treeOf(metadata).name === name && treeOf(metadata).namespace === conversion.metadata.namespace;
  const issuer = kind === 'ClusterIssuer' ? undefined : conversion.all.find(isIt);
  return { kind: issuer && isRemote(issuer) ? 'ClusterIssuer' : kind, name };
}

export const certificate: Converter = (conversion) => {
  const { spec } = conversion;
  const { pkcs12, jks, ...others } = treeOf(spec.keystores);
  const { profile, ...keystore } = treeOf(pkcs12);
  if (treeOf(jks).create) conversion.lose('spec.keystores.jks', 'there is no JKS. Java reads keystores.pkcs12 too');
  if (keystore.create && profile !== 'Modern2023')
    conversion.notes.push('Its keystore will use AES-256, which Java reads from 8u301 and 11.0.12.');
  const keystores = keystore.create ? { pkcs12: keystore, ...others } : undefined;
  return conversion.into(
    certificates,
    { ...spec, keystores, issuerRef: issuerRefOf(treeOf(spec.issuerRef), conversion) },
    { adopts: true },
  );
};

function solversOf(given: unknown, conversion: Conversion): Tree[] {
  const solvers = treesOf(given).flatMap((solver, index): Tree[] => {
    const { http01, dns01, selector } = solver;
    const path = `spec.acme.solvers[${index}]`;
    const provider = Object.keys(treeOf(dns01)).find((key) => key !== 'cnameStrategy');
    if (http01) {
      conversion.lose(
        `${path}.http01`,
        "the solver is kept, but it is answered by DNS-01. Its names must be in Route 53 and in the cluster's setting acme.dns01ForHttp01",
      );
      return [{ selector, http01: {} }];
    }
    if (provider !== 'route53') conversion.lose(`${path}.dns01.${provider}`, 'DNS-01 works only with Route 53');
    else {
      const { route53, cnameStrategy } = treeOf(dns01);
      const { hostedZoneID, region, role, ...credentials } = treeOf(route53);
      conversion.loseAll(
        `${path}.dns01.route53`,
        credentials,
        "Route 53 is written with the function's own role, or with the solver's role",
      );
      if (textOf(role))
        conversion.notes.push(
          `Add ${String(role)} to the cluster's setting acme.roles, and let it trust the function's role.`,
        );
      return [{ selector, dns01: { cnameStrategy, route53: { hostedZoneID, region, role: textOf(role) } } }];
    }
    return [];
  });
  if (solvers.length === 0) throw new Unconvertible('none of its solvers is HTTP-01, or DNS-01 in Route 53');
  return solvers;
}

function forTheCluster(conversion: Conversion, spec: Tree): Tree {
  const { all, given, metadata } = conversion;
  const isRecreated = (other: Tree) =>
    other !== given &&
    treeOf(other.metadata).name === metadata.name &&
    (isRemote(other) || other.kind === 'ClusterIssuer');
  if (all.some(isRecreated))
    throw new Unconvertible(
      'another issuer would become a ClusterIssuer of the same name. Rename one, in its Certificates too',
    );
  if (!String(conversion.given.kind).endsWith('ClusterIssuer'))
    conversion.lose(
      'metadata.namespace',
      'only a ClusterIssuer can be of this type, and it serves all namespaces. Limit it with allow',
    );
  return conversion.into(clusterIssuers, spec);
}

export const issuer: Converter = (conversion) => {
  const { spec, given } = conversion;
  const acme = treeOf(spec.acme);
  if (!spec.acme && !spec.ca && !spec.selfSigned)
    throw new Unconvertible(`Outrigger has no issuer of the type ${Object.keys(spec).join(', ')}`);
  const needed = [
    treeOf(spec.ca).secretName,
    treeOf(acme.privateKeySecretRef).name,
    treeOf(treeOf(acme.externalAccountBinding).keySecretRef).name,
  ];
  if (spec.acme || given.kind === 'ClusterIssuer')
    for (const name of needed.flatMap((each) => textOf(each) ?? []))
      conversion.notes.push(`First copy its Secret ${name} to ${SYSTEM_NAMESPACE}.`);
  if (spec.acme)
    return forTheCluster(conversion, { ...spec, acme: { ...acme, solvers: solversOf(acme.solvers, conversion) } });
  return conversion.into(given.kind === 'Issuer' ? issuers : clusterIssuers, spec);
};

export const privateCAIssuer: Converter = (conversion) => {
  const { arn, ...rest } = conversion.spec;
  conversion.loseAll('spec', { ...rest, region: undefined }, "Private CA is called with the function's own role");
  return forTheCluster(conversion, { awsPrivateCA: { arn } });
};

/** For an Ingress or a Gateway, only the annotations are converted. */
export const route: Converter = (conversion) => {
  const { given, metadata } = conversion;
  const all = Object.entries(treeOf(metadata.annotations));
  const isOld = ([key]: [string, unknown]) => key.includes(OLD_PREFIX) || key === 'kubernetes.io/tls-acme';
  if (!all.some(isOld)) return given;
  const old = Object.fromEntries(
    all.filter(isOld).map(([key, value]) => [key.startsWith(OLD_PREFIX) ? key.slice(OLD_PREFIX.length) : key, value]),
  );
  const { issuer: name, 'cluster-issuer': clusterWide, 'issuer-kind': kind, 'issuer-group': group, ...rest } = old;
  if (!name && !clusterWide) throw new Unconvertible('it names no issuer, and Outrigger has no default one');
  const ref = issuerRefOf(
    clusterWide ? { kind: 'ClusterIssuer', name: clusterWide } : { kind, group, name },
    conversion,
  );
  const carried = Object.entries(rest).filter(([key]) => {
    const isKnown = ROUTE_ANNOTATIONS.some((each) => each === key);
    if (!isKnown)
      conversion.lose(
        `the annotation ${key.includes('/') ? key : OLD_PREFIX + key}`,
        'it is not read. Write a Certificate if you need it',
      );
    return isKnown;
  });
  const own = [[ref.kind === 'ClusterIssuer' ? 'cluster-issuer' : 'issuer', ref.name], ...carried].map(
    ([key, value]) => [`${GROUP}/${String(key)}`, value] as const,
  );
  const annotations = {
    ...Object.fromEntries([...all.filter((each) => !isOld(each)), ...own]),
    [ADOPT_ANNOTATION]: 'true',
  };
  return { ...given, metadata: { ...metadata, annotations } };
};
