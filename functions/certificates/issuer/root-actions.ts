import type { KeyObject } from 'node:crypto';
import type { Action } from '../../../shared/engine/reconciler.js';
import { validityFrom } from '../lifetime.js';
import type { Ports } from '../ports.js';
import { firstCertificate, pemOf, summaryOf } from '../x509/certificate.js';
import { encodeKey, generateKey } from '../x509/keys.js';
import { NO_NAMES } from '../x509/profile.js';
import { signCertificate } from '../x509/sign.js';
import { subjectNamed } from '../x509/subject.js';
import { keyUsageOf } from '../x509/usages.js';
import type { CAFiles } from './authority.js';
import type { IssuerMemo, IssuerObservation, RolloverStep, RootStep } from './duty.js';
import { DEFAULT_CA_DURATION, type Issuer, type ManagedCASpec } from './kinds.js';
import { rootKeyType } from './root.js';
import { signerOf } from './signer.js';

type Steps = RootStep | RolloverStep;
type Actions = { [Name in Steps['action']]: Action<Steps & { action: Name }, Issuer, IssuerObservation, IssuerMemo> };

function rootFor({ commonName, duration = DEFAULT_CA_DURATION }: ManagedCASpec, key: KeyObject, now: Date) {
  const profile = {
    subject: subjectNamed(commonName),
    names: NO_NAMES,
    keyUsage: keyUsageOf(['digital signature', 'cert sign', 'crl sign']),
    extendedUsages: [],
    isCA: true,
  };
  const certificate = signCertificate({ profile, key, ...validityFrom(now, duration) });
  return { certificate: pemOf([certificate]), privateKey: encodeKey(key, 'PKCS8') };
}

const newRootFor = async (spec: ManagedCASpec, now: Date) => rootFor(spec, await generateKey(rootKeyType(spec)), now);

/** All that writes a managed CA. */
export function rootActionsWith({ keyStore, ledger }: Ports): Actions {
  async function change({ material }: IssuerObservation, changesTo: (files: CAFiles) => Partial<CAFiles>) {
    if (material.source !== 'keyStore' || typeof material.files === 'string')
      throw new Error('There is no root to change');
    const files = { ...material.files, ...changesTo(material.files) };
    await keyStore.update(material.id, material.files, files);
    return summaryOf(firstCertificate((files.next ?? files).certificate));
  }

  return {
    async createRoot({ target, spec }, { observed, now }) {
      const files = observed.inheritance ?? { ...(await newRootFor(spec, now)), generation: spec.generation };
      await keyStore.create(target, files);
      return summaryOf(firstCertificate(files.certificate));
    },
    renewRoot({ target, spec }, { observed, now }) {
      const { authority } = signerOf(observed.material, now);
      if (!authority) throw new Error(`There is no root in ${target} to renew.`);
      return change(observed, () => rootFor(spec, authority.key, now));
    },
    async trustNewRoot({ spec }, { observed, now }) {
      const next = await newRootFor(spec, now);
      return change(observed, ({ generation = 1 }) => ({
        next,
        generation: Math.max(generation, spec.generation ?? 1),
      }));
    },
    signWithNewRoot: (_, { observed }) =>
      change(observed, ({ certificate, next }) => ({ ...next, next: undefined, retiring: certificate })),
    retireOldRoot: (_, { observed, now }) => change(observed, () => ({ retiring: undefined, rolledAt: now.getTime() })),
    reportStage: ({ target, member, stage }) => ledger.report(target, member, stage),
    leaveCA: ({ target, member }) => ledger.leave(target, member),
  };
}
