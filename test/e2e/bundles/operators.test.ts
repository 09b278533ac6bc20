import { cli, cliJson, newPlace, sandbox } from '../../support/shared-sandbox.js';
import { createOperator, ECR, inventoryTour } from './fleet-tours.js';

test('operators are found in four ways, with their images, health, privilege and skew', async () => {
  const [place, other] = await Promise.all(['sandbox', 'sandbox-2'].map((alias) => newPlace(alias)));
  await inventoryTour(place);
  await createOperator(other, 'dns', `${ECR}/dns:0.9.0`, [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }]);
  await other.rolledOut();
  await sandbox.advance(6 * 60_000);

  const { items, skew } = await cliJson('operators');
  const own = items.filter(({ namespace }) => [place.namespace, other.namespace].includes(namespace));
  expect(own).toMatchObject([
    {
      name: 'broken',
      source: 'RBAC',
      healthy: false,
      problems: [expect.stringContaining('keeps crashing, with the exit code 1')],
    },
    {
      name: 'dns',
      version: '0.15.1',
      source: 'Helm',
      privilege: 'high',
      powers: ['reads every Secret'],
      images: [{ pinned: false, signed: true }],
    },
    {
      name: 'etcd',
      version: '0.9.4',
      source: 'OLM',
      workloads: ['Deployment/by-olm'],
      healthy: true,
      privilege: 'none',
    },
    { name: 'unpulled', healthy: false, problems: [expect.stringContaining('cannot be pulled')], privilege: 'cluster' },
    { name: 'dns', cluster: 'sandbox-2', privilege: 'cluster-admin', images: [{ signed: false }] },
  ]);
  expect(items).toContainEqual(
    expect.objectContaining({
      name: 'vpc-cni',
      source: 'EKS add-on',
      problems: [expect.stringContaining('InsufficientNumberOfReplicas')],
    }),
  );
  expect(skew.map(({ name }) => name)).toContain('dns');
  expect((await cli('operators dns', 'read')).stdout).toMatch(/Skew:\n {2}dns: 0.15.1 in sandbox; 0.9.0 in sandbox-2/);
});
