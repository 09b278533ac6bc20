import { catalogAndAdapters } from '../../../functions/catalog.js';
import { MINUTE } from '../../../shared/time/duration.js';
import { eventually } from '../../support/eventually.js';
import { clearPlaces, jsonLines, newPlace, sandbox } from '../../support/shared-sandbox.js';
import { certManagerTour, injectionTour } from './cert-manager-tours.js';
import { inventoryTour, policyTour, rolloutTour } from './fleet-tours.js';
import { externalSecretsTour, reloaderTour } from './secret-tours.js';
import {
  backupsTour,
  canariesTour,
  certificatesTour,
  containmentTour,
  dependsOnTour,
  drainTour,
  etcdTour,
  issuersTour,
  nodeGroupTour,
  postgresTour,
  resolveTour,
  rightsizingTour,
  secretsTour,
  tenuresTour,
} from './tours.js';
import { volumeKeyTour } from './volume-key-tour.js';
import { vpaTour } from './vpa-tour.js';

/** The IAM actions that every function is granted, and that its code does not call. */
const UNUSED = {
  'logs:CreateLogStream': "Lambda itself calls it with the function's role.",
  'logs:PutLogEvents': "Lambda itself calls it with the function's role.",
  ...Object.fromEntries(
    [
      'CreateNetworkInterface',
      'DeleteNetworkInterface',
      'DescribeNetworkInterfaces',
      'DescribeSubnets',
      'AssignPrivateIpAddresses',
      'UnassignPrivateIpAddresses',
    ].map((name) => [`ec2:${name}`, "Lambda itself calls it with the function's role, to enter the VPC."]),
  ),
  'xray:PutTraceSegments': "Lambda's trace daemon calls it with the function's role.",
  'xray:PutTelemetryRecords': "Lambda's trace daemon calls it with the function's role.",
};

/** By capability, the tours that make its function use all of its permissions. */
const TOURS = {
  certificates: [certificatesTour, issuersTour, dependsOnTour],
  secrets: [secretsTour, dependsOnTour],
  'external-secrets': [externalSecretsTour],
  reloader: [reloaderTour],
  containment: [containmentTour, resolveTour, drainTour, dependsOnTour],
  rightsizing: [rightsizingTour, nodeGroupTour, dependsOnTour],
  canaries: [canariesTour, dependsOnTour],
  postgres: [postgresTour, dependsOnTour],
  etcd: [etcdTour, dependsOnTour],
  fleet: [rolloutTour, dependsOnTour],
  operators: [policyTour, inventoryTour, dependsOnTour],
  'cert-manager': [certManagerTour],
  'ca-injector': [injectionTour],
  backups: [backupsTour, postgresTour, dependsOnTour],
  vpa: [vpaTour],
};
const ALL_TOURS = [...Object.values(TOURS).flat(), tenuresTour, volumeKeyTour];

/** A test that is run by itself may have to take every tour. */
const TIME_LIMIT = 20 * MINUTE;

const outcomes = new Map();

/** Takes a tour unless an earlier test has, and fails if the tour did. */
function take(tour) {
  if (!outcomes.has(tour)) outcomes.set(tour, newPlace().then(tour).finally(clearPlaces));
  return outcomes.get(tour);
}

/** The failure of a tour is reported by its capability's test. */
async function takeAllTours() {
  for (const tour of ALL_TOURS) await take(tour).catch(() => {});
}

async function unusedActionsOf(isOwnRole) {
  const grants = (await sandbox.grants()).filter(({ role }) => isOwnRole(role));
  expect(grants).not.toEqual([]);
  return [...new Set(grants.filter(({ used }) => !used).map(({ action }) => action))].sort();
}

/** The permissions of a ClusterRole that the API server's audit log shows in use. */
function usedThrough(role) {
  // A watch is logged when it begins, and so is among these even while it runs.
  const allowed = jsonLines('audit-sandbox').filter(
    ({ objectRef, annotations }) => objectRef && annotations?.['authorization.k8s.io/decision'] === 'allow',
  );
  const used = allowed
    .filter(({ annotations }) => annotations['authorization.k8s.io/reason'].includes(`of ClusterRole "${role}"`))
    .map(({ verb, objectRef: { apiGroup = '', resource, subresource } }) =>
      `${verb} ${resource}${subresource ? `/${subresource}` : ''} ${apiGroup}`.trim(),
    );
  // Impersonation is logged as part of the request that it is for.
  if (allowed.some(({ user, impersonatedUser }) => impersonatedUser && user.groups.includes(role)))
    used.push('impersonate users');
  // This version of Kubernetes does not check the verb create for a port-forward yet.
  if (used.includes('get pods/portforward')) used.push('create pods/portforward');
  return new Set(used);
}

async function grantedBy(role, place) {
  const { rules = [] } = (await place.get('ClusterRole', role)) ?? {};
  return new Set(
    rules.flatMap(({ verbs, resources, apiGroups }) => verbs.map((verb) => `${verb} ${resources} ${apiGroups}`.trim())),
  );
}

/** Compares what a component's IAM roles and ClusterRole grant with what the component has used. */
async function expectAllUsed(name, { unusedActions = Object.keys(UNUSED), hasClusterRole = true } = {}) {
  const granted = await grantedBy(`outrigger:${name}`, await newPlace());
  expect(granted.size > 0).toBe(hasClusterRole);
  const iamRole = new RegExp(`-${name.replaceAll('-', '')}\\w*$`, 'i');
  // Some permissions are used only to clean up after the last tour.
  await eventually(async () => {
    await sandbox.advance(MINUTE);
    const used = usedThrough(`outrigger:${name}`);
    expect({
      unusedActions: await unusedActionsOf((role) => iamRole.test(role)),
      unusedRules: [...granted].filter((rule) => !used.has(rule)),
      ungrantedRules: [...used].filter((rule) => !granted.has(rule)),
    }).toEqual({ unusedActions: unusedActions.toSorted(), unusedRules: [], ungrantedRules: [] });
  }, 10);
}

test('every capability has tours', () =>
  expect(Object.keys(TOURS).sort()).toEqual(catalogAndAdapters.map(({ name }) => name).sort()));

test.each(Object.keys(TOURS))(
  '%s uses every permission that it is granted',
  async (name) => {
    for (const tour of TOURS[name]) await take(tour);
    await expectAllUsed(name);
  },
  TIME_LIMIT,
);

test.each([
  ['sweep', {}],
  ['api', { hasClusterRole: false, unusedActions: Object.keys(UNUSED).filter((each) => !each.startsWith('ec2:')) }],
  ['watcher', { unusedActions: [] }],
  ['installer', { hasClusterRole: false }],
])(
  '%s uses every permission that it is granted',
  async (name, expected) => {
    await takeAllTours();
    if (name === 'sweep') await take(tenuresTour);
    if (name === 'api') await take(volumeKeyTour);
    await expectAllUsed(name, expected);
  },
  TIME_LIMIT,
);

test(
  "no other IAM role, such as the scheduler's, has a permission that is not used",
  async () => {
    await takeAllTours();
    expect(await unusedActionsOf(() => true)).toEqual(Object.keys(UNUSED).sort());
  },
  TIME_LIMIT,
);
