import { badCommitUnder, ROLLED_BACK, SETUPS, slowFlux } from '../support/gitops/incident.js';

// On a real API server, because which fields an apply removes is its decision. The rest is in test/simulation/gitops.

test.each(Object.keys(SETUPS))(
  'under %s, a rollback stays, and after resolve the workload is what Git says',
  async (name) => {
    const incident = await badCommitUnder(SETUPS[name]);
    await incident.fireAlarm();
    expect(await incident.reach('Succeeded')).toMatchObject({ warnings: [] });
    expect(await incident.workload()).toMatchObject({ image: 'app:1', data: { MODE: 'app:1', OLD: 'app:1' } });

    incident.commit('app:3');
    await incident.resolve();
    expect(await incident.workload()).toEqual({ image: 'app:3', variables: ['MODE'], data: { MODE: 'app:3' } });
    expect([incident.images, await incident.leftOver()]).toEqual([[...ROLLED_BACK, 'app:3'], []]);
  },
);

const linesOf = ({ timeline }) => timeline.map(({ message }) => message).join('\n');

describe('a sync that is under way', () => {
  test.each([
    ['the rollback', SETUPS['a plain Kustomization']],
    ['the hold and the rollback', SETUPS['a Kustomization whose manifest says suspend: false']],
  ])('delays the change only so long, and when it overwrites %s, the run takes those steps again', async (_, setup) => {
    const incident = await slowFlux(setup);
    await incident.until(() => expect(incident.images).toEqual(ROLLED_BACK));
    incident.tool.isSlow = false;
    expect(linesOf(await incident.reach('Succeeded'))).toMatch(/Roll Deployment web back.*: taken again/);
    expect(await incident.workload()).toMatchObject({ image: 'app:1', data: { MODE: 'app:1' } });
    // Pods that started in between have read the other ConfigMap.
    const { template } = (await incident.place.get('Deployment', 'web')).spec;
    expect(template.metadata.annotations['outrigger.dev/restarted-for']).toContain('again');

    await incident.rig.undo(incident.run);
    await incident.reach('Undone');
    expect([incident.images.at(-1), await incident.leftOver()]).toEqual(['app:2', []]);
  });

  test('is not terminated while it runs a migration', async () => {
    const incident = await badCommitUnder(SETUPS['Argo CD while a sync retries its hook']);
    const setHook = (hookPhase) =>
      incident.place.patch('Application', 'shop', {
        status: { operationState: { syncResult: { resources: [{ hookType: 'PreSync', hookPhase }] } } },
      });
    const phase = async () => (await incident.place.get('Application', 'shop')).status.operationState.phase;
    await setHook('Running');
    await incident.fireAlarm();
    incident.rig.pass('40s');
    await incident.rig.drain();
    expect([await phase(), await incident.rig.image()]).toEqual(['Running', 'app:1']);
    await setHook('Succeeded');
    await incident.reach('Succeeded');
    expect([await phase(), await incident.rig.image()]).toEqual(['Failed', 'app:1']);
  });
});
