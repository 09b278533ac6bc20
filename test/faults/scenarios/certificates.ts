import { X509Certificate } from 'node:crypto';
import { secretText } from '../../../shared/kube/builtins.js';
import { rolloutOf } from '../../../shared/workloads/workload.js';
import { checkPair, conditionOf } from '../../support/invariants.js';

const managedCA = { commonName: 'Root', duration: '300d' };
const changed = ({ rig }, name, kind) => rig.send(rig.hint(name, kind));

/** Key and certificate always match, and each one that there has ever been is counted. */
async function secretInvariants(run) {
  const secret = await run.place.secret('web-tls');
  run.saw('Secrets', secret?.metadata.uid);
  run.saw('certificates', secret && checkPair(secret).serialNumber);
  for (const uid of run.things.Secrets ?? []) if (uid !== secret?.metadata.uid) run.saw('deleted Secrets', uid);
}

async function certificateState({ place, things }, audit) {
  const [secret, certificate] = [await place.secret('web-tls'), await place.get('Certificate', 'web')];
  const issues = audit.filter(({ action }) => action === 'issue');
  const certain = issues.filter(({ outcome }) => outcome === 'Succeeded').length;
  const possible = issues.filter(({ outcome }) => outcome !== 'Failed').length;
  return {
    conditions: certificate?.status.conditions.map(({ type, status, reason }) => [type, status, reason]),
    statusIsOfTheSecret: certificate?.status.serialNumber === (secret && checkPair(secret).serialNumber),
    names: secret && checkPair(secret).subjectAltName,
    labels: secret?.metadata.labels,
    everyIssueIsAudited: certain <= things.certificates.size && things.certificates.size <= possible,
  };
}

const withManagedCA = {
  async invariants(run) {
    await secretInvariants(run);
    const { rig, place } = run;
    const root = await run.rig.keyStore.read(
      run.rig.keyStore.idOf(rig.cluster.alias, { namespace: place.namespace, name: 'ca' }),
    );
    run.saw('root keys', root.privateKey);
    run.saw('roots', root.certificate);
  },
  async endState(run, audit) {
    const [issuer, secret] = [await run.place.get('Issuer', 'ca'), await run.place.secret('web-tls')];
    const { caCertificate } = issuer.status;
    const trustsTheRoot =
      secret &&
      secretText(secret, 'ca.crt') === caCertificate &&
      checkPair(secret).verify(new X509Certificate(caCertificate).publicKey);
    return { ...(await certificateState(run, audit)), issuer: conditionOf(issuer, 'Ready').status, trustsTheRoot };
  },
};

const firstIssue = {
  ...withManagedCA,
  stages: [
    async (run) => {
      await run.place.certificate('web', { issuerRef: { name: 'ca' }, deletionPolicy: 'Delete' });
      await run.place.issuer('ca', { managedCA });
      changed(run, 'web');
      changed(run, 'ca', 'Issuer');
    },
    async (run) => {
      await run.place.delete('Certificate', 'web');
      changed(run, 'web');
    },
  ],
};

const renewal = {
  ...withManagedCA,
  async setUp({ place }) {
    await place.issuer('ca', { managedCA });
    await place.certificate('web', { issuerRef: { name: 'ca' }, duration: '30d' });
  },
  stages: [
    async ({ rig }) => rig.pass('201d'),
    ({ rig }) => rig.api('renew', rig.address('web')),
    async (run) => {
      await run.place.patch('Certificate', 'web', { spec: { secretTemplate: { labels: { team: 'shop' } } } });
      changed(run, 'web');
    },
    ({ place }) => place.delete('Secret', 'web-tls'),
  ],
};

const restart = {
  async setUp({ place, rig }) {
    await place.issuer();
    await place.certificate('web', { restartDependents: true, guardrails: { approval: 'Required' } });
    await rig.sweep();
    for (const name of ['a', 'b']) await place.workload(name);
    await place.rolledOut();
  },
  stages: [async ({ rig }) => rig.pass('61d')],
  async whenIdle(run) {
    for (const { id, state } of (await run.rig.api('plans')).items) {
      // A person approves only what they have been told of.
      const isNotified = run.rig.notifications.some(({ attributes }) => attributes.plan === id);
      if (state !== 'AwaitingApproval' || !isNotified) continue;
      run.isApproved = true;
      await run.rig.api('approve', { plan: id });
    }
  },
  async invariants(run) {
    await secretInvariants(run);
    const rolled = (await run.place.list('Deployment')).filter(({ metadata }) => metadata.generation > 1);
    for (const { metadata } of rolled) run.saw('restarts', `${metadata.name} ${metadata.generation}`);
    expect(rolled.length === 0 || run.isApproved).toBe(true);
    expect(rolled.filter((each) => !rolloutOf(each).isComplete).length).toBeLessThanOrEqual(1);
  },
  async endState(run, audit) {
    const restarted = audit.filter(({ action, outcome }) => action === 'restartWorkload' && outcome !== 'Failed');
    const audited = [...new Set(restarted.map(({ target }) => target.split('/').at(-1)))].sort();
    return { ...(await certificateState(run, audit)), rolls: await run.place.rolls(), audited };
  },
};

export const SCENARIOS = {
  'first issue and deletion': firstIssue,
  'renewal and repair': renewal,
  'an approved restart': restart,
};
