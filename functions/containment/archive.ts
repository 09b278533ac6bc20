import type { Bucket } from '../../shared/aws/bucket.js';
import type { Revision } from '../../shared/workloads/revision.js';
import { PREFIXES } from './prefixes.js';
import type { Evidence } from './run/evidence-format.js';

const FORMAT = 1;

export interface HealthyRevision extends Revision {
  images: string;
  recordedAt: string;
  /** When its ConfigMaps were last written, in epoch milliseconds by the API server's clock. */
  configWrittenAt?: number;
}

export interface ArchiveScope {
  cluster: string;
  namespace?: string;
}

/** JSON documents of one type in the bucket, stored separately for each cluster and namespace. */
class DocumentStore<T> {
  constructor(
    private readonly bucket: Bucket,
    private readonly prefix: string,
  ) {}

  urlOf(where: ArchiveScope, name: string): string {
    return `s3://${this.bucket.name}/${this.keyOf(where, name)}`;
  }

  put(where: ArchiveScope, name: string, content: T): Promise<void> {
    return this.bucket.put(this.keyOf(where, name), JSON.stringify({ format: FORMAT, content }, null, 2));
  }

  async get(where: ArchiveScope, name: string): Promise<T | undefined> {
    const text = await this.bucket.get(this.keyOf(where, name));
    const { format = FORMAT, content } = JSON.parse(text ?? '{}') as { format?: number; content?: T };
    if (format > FORMAT)
      throw new Error(`${this.urlOf(where, name)} has format ${format}, from a later release. Deploy that release.`);
    return content;
  }

  private keyOf({ cluster, namespace }: ArchiveScope, name: string): string {
    return `${this.prefix}${cluster}/${namespace}/${name}.json`;
  }
}

/** Pod templates, ConfigMaps and logs can be large or private, so the table and the audit trail get only digests. */
export const archiveIn = (bucket: Bucket) => ({
  /** Pod templates and ConfigMap contents, keyed by digest. */
  contents: new DocumentStore<unknown>(bucket, `${PREFIXES.revisions}contents/`),
  /** The last healthy revisions, keyed by Runbook name and workload, so that they survive a recreated Runbook. */
  healthy: new DocumentStore<HealthyRevision>(bucket, `${PREFIXES.revisions}healthy/`),
  /** Keyed by the name of the run. */
  evidence: new DocumentStore<Evidence>(bucket, PREFIXES.evidence),
  /** The values of a large plan's undo steps, which the engine stores. */
  undoValues: {
    get: (key: string) => bucket.get(`${PREFIXES.revisions}undo/${key}`),
    put: (key: string, text: string) => bucket.put(`${PREFIXES.revisions}undo/${key}`, text),
  },
});

export type Archive = ReturnType<typeof archiveIn>;

export const healthyName = (runbook: string, workloadUid: string): string => `${runbook}/${workloadUid}`;
