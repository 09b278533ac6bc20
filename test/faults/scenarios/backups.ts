import { BackupsRig } from '../../support/backups-rig.js';
import { createTable } from '../../support/databases.js';
import { eventually } from '../../support/eventually.js';
import { SETTINGS } from '../../support/settings.js';

// Few kinds, since each is a call that every fault strikes.
const includedResources = ['configmaps', 'pvc'];
const hooks = {
  resources: [{ name: 'db', pre: [{ exec: { command: ['freeze'] } }], post: [{ exec: { command: ['thaw'] } }] }],
};

async function createRig() {
  const rig = await BackupsRig.create();
  rig.snapshots = { ...rig.snapshots, unlistedFor: '270s', pendingFor: '270s' };
  return rig;
}

/** No backup is called complete that is not, in its status or in the bucket. */
async function checkBackups(run) {
  const { rig, place } = run;
  const stored = await rig.stored();
  const volumes = run.expected.filter((each) => each.startsWith('PersistentVolumeClaim')).length;
  for (const id of volumes > 0 ? await rig.snapshotIds() : []) run.saw('snapshots', id);
  for (const { metadata, status } of await place.list('Backup'))
    if (status.phase === 'Completed' && !run.mayRetire) expect(stored[metadata.name]).toBe('Completed');
  for (const name of Object.keys(stored).filter((each) => stored[each] === 'Completed')) {
    if ((run.checked ??= new Set()).has(name)) continue;
    run.checked.add(name);
    const manifest = await rig.folder(name).manifest();
    expect(await rig.contents(name)).toEqual(expect.arrayContaining(run.expected));
    const { volume } = rig.home.drivers;
    const ready = (await volume.find([{ backup: manifest.id }])).filter(({ state }) => state === 'ready');
    expect(ready.map(({ id }) => id)).toEqual(
      manifest.snapshots.flatMap(({ sort, id }) => (sort === 'volume' ? id : [])),
    );
    expect(ready).toHaveLength(volumes);
  }
  return stored;
}

const phasesOf = async (place, kind) => (await place.list(kind)).map(({ status }) => status.phase);

const REFUSED = { includedNamespaces: ['*'] };
const member = ({ place }, name, spec) =>
  place.create('Backup', name, { metadata: { labels: { 'outrigger.dev/schedule': 'job' } }, spec });

export const SCENARIOS = {
  'a backup with hooks, a volume and a copy': {
    createRig,
    async setUp(run) {
      const { place } = run;
      run.expected = ['ConfigMap/settings', 'PersistentVolumeClaim/data'];
      await place.create('ConfigMap', 'settings');
      await place.workload('db');
      await place.claim('data');
      await place.rolledOut();
      // The first try at the hook after does not get through.
      let tries = 0;
      run.rig.intercept = async ({ query }) => {
        if (query?.command?.[0] === 'thaw' && tries++ === 0) throw new Error('The node does not answer');
      };
    },
    stages: [
      ({ place }) => place.create('Backup', 'all', { spec: { includedResources, hooks, copyToSecondRegion: true } }),
    ],
    invariants: checkBackups,
    async endState({ rig, place }) {
      return {
        phases: await phasesOf(place, 'Backup'),
        stored: [await rig.stored(), await rig.stored(rig.copies)],
        copies: (await rig.snapshotIds(rig.clientsIn(SETTINGS.backupCopies.region))).length,
        lastHook: rig.execs().at(-1),
      };
    },
  },

  'a restore of objects, a volume and a table': {
    createRig: () => BackupsRig.create(),
    async setUp({ rig, place }) {
      const { metadata } = await place.create('ConfigMap', 'owner');
      const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: metadata.uid }];
      await place.create('ConfigMap', 'dependent', { metadata: { ownerReferences } });
      await place.claim('data');
      const databases = [await createTable(place.namespace, `${rig.cluster.alias}/${place.namespace}`)];
      await rig.backup('first', { includedResources, databases });
      for (const name of ['dependent', 'owner']) await place.delete('ConfigMap', name);
      await place.delete('PersistentVolumeClaim', 'data');
      await eventually(async () => expect(await place.list('PersistentVolumeClaim')).toEqual([]));
    },
    stages: [({ place }) => place.create('Restore', 'all', { spec: { backupName: 'first' } })],
    async invariants(run) {
      for (const { VolumeId } of await run.rig.volumes()) run.saw('volumes', VolumeId);
      for (const { name, input } of run.rig.awsCalls)
        if (name === 'RestoreTableFromBackupCommand') run.saw('tables', input.TargetTableName);
    },
    async endState({ rig, place }) {
      const [owner, dependent] = [await place.get('ConfigMap', 'owner'), await place.get('ConfigMap', 'dependent')];
      const { phase, counts } = await rig.statusOf('Restore', 'all');
      return {
        phase,
        created: counts.create,
        isLinked: dependent.metadata.ownerReferences[0].uid === owner.metadata.uid,
        hasItsData: (await place.bound('data')).spec.csi.volumeHandle === (await rig.volumes())[0].VolumeId,
        files: [...(await rig.folder('first').files()).keys()],
      };
    },
  },

  'a backup that times out': {
    createRig,
    async setUp({ rig, place }) {
      await place.claim('data');
      rig.intercept = async ({ path }) => {
        if (path.endsWith('/configmaps')) throw new Error('Stuck');
      };
    },
    stages: [
      ({ place }) => place.create('Backup', 'all', { spec: { includedResources, timeout: '2m' } }),
      ({ rig }) => rig.pass('1h'),
    ],
    afterwards: (run) => (run.rig.pass('1h'), run.settle()),
    invariants: async ({ rig }) => expect(Object.values(await rig.stored())).not.toContain('Completed'),
    endState: async ({ rig, place }) => [await phasesOf(place, 'Backup'), await rig.stored(), await rig.snapshotIds()],
  },

  'a schedule that has missed a slot, drills and retires': {
    createRig: () => BackupsRig.create(),
    async setUp(run) {
      Object.assign(run, { expected: ['ConfigMap/settings'], mayRetire: true });
      await run.place.create('ConfigMap', 'settings');
      const template = { includedResources: ['configmaps'] };
      const spec = { schedule: '0 0 * * *', template, retention: { last: 1 }, drill: { schedule: '0 0 * * *' } };
      run.schedule = await run.place.create('BackupSchedule', 'job', { spec });
      await member(run, 'job-1', template);
    },
    stages: [({ rig }) => rig.pass('2d')],
    /** A schedule that has been recreated waits for its next slot. Any other has made up for the missed ones by now. */
    async afterwards(run) {
      const { metadata, status } = await run.place.get('BackupSchedule', 'job');
      if (metadata.uid === run.schedule.metadata.uid)
        expect([status.lastDrill, await run.rig.stored()]).toEqual([
          'job-20300103000000-drill',
          { 'job-20300103000000': 'Completed' },
        ]);
      run.rig.pass('1d');
      await run.settle();
    },
    async invariants(run) {
      const stored = await checkBackups(run);
      expect(Object.values(stored)).toContain('Completed');
      expect(Object.keys(stored).filter((name) => name.includes('-try'))).toEqual([]);
    },
    async endState({ rig, place }) {
      const { reason, lastDrill } = await rig.statusOf('BackupSchedule', 'job');
      return { reason, lastDrill, stored: await rig.stored(), phases: await phasesOf(place, 'Backup') };
    },
  },

  'a schedule with a failed Backup too many': {
    createRig: () => BackupsRig.create(),
    async setUp(run) {
      await run.place.create('BackupSchedule', 'job', { spec: { schedule: '0 0 * * *' } });
      for (const name of ['job-1', 'job-2', 'job-3']) await member(run, name, REFUSED);
    },
    stages: [
      (run) => member(run, 'job-4', REFUSED),
      // Anything that wakes the schedule would do.
      ({ place }) => place.patch('BackupSchedule', 'job', { spec: { rpo: '2d' } }),
    ],
    endState: async ({ place }) => (await place.list('Backup')).map(({ metadata }) => metadata.name),
  },
};
