import { digestOf } from '../../../../shared/digest.js';
import type { Writers } from '../../../../shared/engine/clients.js';
import type { Work } from '../../../../shared/engine/work.js';
import { isAlreadyThere, isForbidden, isInvalid } from '../../../../shared/kube/errors.js';
import { mergePatch } from '../../../../shared/kube/merge-patch.js';
import { ADOPT_ANNOTATION } from '../../../../shared/names.js';
import { certificates } from '../../certificate/kind.js';
import type { IssuerInput, IssuerMemo, RouteStep } from '../duty.js';

export async function keepCertificate(
  { wanted, made }: RouteStep,
  { memo }: IssuerInput,
  write: Writers,
  work: Work<IssuerMemo>,
) {
  if (!wanted) return made && write.delete(certificates, made.metadata);
  const { metadata, spec } = wanted;
  try {
    if (!made)
      return await write.create(certificates, {
        apiVersion: certificates.apiVersion,
        kind: certificates.kind,
        metadata,
        spec,
      });
    await write.patch(certificates, made.metadata, {
      metadata: {
        ownerReferences: metadata.ownerReferences,
        annotations: metadata.annotations ?? { [ADOPT_ANNOTATION]: null },
      },
      spec: mergePatch(made.spec, JSON.parse(JSON.stringify(spec))),
    });
  } catch (error) {
    if (!isInvalid(error) && !isForbidden(error) && !isAlreadyThere(error)) throw error;
    const [owner] = metadata.ownerReferences;
    const why = `${owner?.kind} ${metadata.namespace}/${owner?.name}: ${error.message}`.slice(0, 400);
    await work.remember({
      ...memo,
      refused: { ...memo?.refused, [digestOf(wanted)]: { why, at: work.clock().getTime() } },
    });
    return { refused: why };
  }
}
