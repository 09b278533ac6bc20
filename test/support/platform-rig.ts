import { AlarmRig } from './alarm-rig.js';
import { Place } from './cluster.js';
import { eventually } from './eventually.js';

/** For one resource in outrigger-system, which is named like the test's own namespace. */
export class PlatformRig extends AlarmRig {
  name = this.place.namespace;
  kind = this.capability.kinds[0].kind;
  system = new Place(this.place.state, this.place.alias, 'outrigger-system');

  hint(name, kind) {
    return { ...super.hint(name, kind), namespace: this.system.namespace };
  }

  /** Creates it, or replaces its spec. */
  apply(spec) {
    return this.system.kube.apply(this.capability.kinds[0], this.system.manifest(this.kind, this.name, { spec }));
  }

  /** Sweeps until the Ready condition is as expected. */
  reach(expected = { status: 'True', message: expect.not.stringContaining('Plan') }, step = '2s') {
    return eventually(async () => {
      await this.reconcile(this.name);
      await this.sweep(step);
      expect(await this.system.ready(this.name, this.kind)).toEqual(expect.objectContaining(expected));
    });
  }

  async status(kind = this.kind) {
    return (await this.system.get(kind, this.name))?.status;
  }

  async dismiss() {
    this.around = (_, send) => send();
    for (const { kind } of this.capability.kinds)
      if (await this.system.get(kind, this.name)) {
        await this.system.patch(kind, this.name, { metadata: { finalizers: null } });
        await this.system.delete(kind, this.name).catch(() => {}); // it may have been waiting for just that
      }
    this.system.connection.close();
  }
}
