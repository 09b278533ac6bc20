import { capitalized } from '../../../shared/words.js';

// The functions that templates can call. The names are apart from the code, so that checking a template loads none of it.

/** Sprig has each of these twice, as in `mustToJson`. In a template, both fail in the same way. */
const WITH_MUST = {
  strings: ['regexMatch', 'regexFind', 'regexFindAll', 'regexReplaceAll', 'regexReplaceAllLiteral', 'regexSplit'],
  encodings: ['toJson', 'toPrettyJson', 'toRawJson'],
  collections: [
    'first',
    'last',
    'rest',
    'initial',
    'append',
    'push',
    'prepend',
    'reverse',
    'uniq',
    'without',
    'has',
    'compact',
    'slice',
    'merge',
    'mergeOverwrite',
    'deepCopy',
  ],
} as const;

export const BUILTINS = [
  'and',
  'or',
  'not',
  'eq',
  'ne',
  'lt',
  'le',
  'gt',
  'ge',
  'len',
  'index',
  'print',
  'printf',
  'println',
  'default',
  'empty',
  'coalesce',
  'all',
  'any',
  'ternary',
  'fail',
  'kindOf',
  'kindIs',
  'typeOf',
  'typeIs',
  'deepEqual',
] as const;

export const STRINGS = [
  ...WITH_MUST.strings,
  'toString',
  'upper',
  'lower',
  'title',
  'untitle',
  'snakecase',
  'kebabcase',
  'camelcase',
  'trim',
  'trimAll',
  'trimall',
  'trimPrefix',
  'trimSuffix',
  'nospace',
  'trunc',
  'abbrev',
  'substr',
  'repeat',
  'replace',
  'contains',
  'hasPrefix',
  'hasSuffix',
  'quote',
  'squote',
  'cat',
  'indent',
  'nindent',
  'plural',
  'split',
  'splitn',
  'splitList',
  'join',
  'base',
  'dir',
  'ext',
  'clean',
  'isAbs',
  'regexQuoteMeta',
] as const;

export const COLLECTIONS = [
  ...WITH_MUST.collections,
  'list',
  'tuple',
  'concat',
  'sortAlpha',
  'toStrings',
  'dict',
  'get',
  'set',
  'unset',
  'hasKey',
  'keys',
  'values',
  'pick',
  'omit',
  'pluck',
  'dig',
] as const;

export const NUMBERS = [
  'int',
  'int64',
  'float64',
  'atoi',
  'add',
  'add1',
  'sub',
  'mul',
  'div',
  'mod',
  'max',
  'min',
  'floor',
  'ceil',
  'round',
  'until',
  'untilStep',
] as const;

export const ENCODINGS = [
  ...WITH_MUST.encodings,
  'b64enc',
  'b64dec',
  'b32enc',
  'b32dec',
  'hexdec',
  'sha1sum',
  'sha256sum',
  'sha512sum',
  'bcrypt',
  'htpasswd',
  'urlquery',
  'urlParse',
  'html',
  'js',
  'fromJson',
  'mustFromJson',
  'fromYaml',
  'toYaml',
] as const;

export const CERTIFICATES = [
  'filterPEM',
  'filterCertChain',
  'pkcs12key',
  'pkcs12keyPass',
  'pkcs12cert',
  'pkcs12certPass',
  'jwkPublicKeyPem',
  'jwkPrivateKeyPem',
] as const;

const NAMES = [...BUILTINS, ...STRINGS, ...COLLECTIONS, ...NUMBERS, ...ENCODINGS, ...CERTIFICATES];

export type FunctionName = (typeof NAMES)[number];

/** The function that each word in a template stands for. */
export const FUNCTION_NAMES = new Map<string, FunctionName>([
  ...NAMES.map((name) => [name, name] as const),
  ...Object.values(WITH_MUST)
    .flat()
    .map((name) => [`must${capitalized(name)}`, name] as const),
]);
