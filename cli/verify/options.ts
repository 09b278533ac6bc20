export const CHECK_NAMES = ['certificate', 'secret', 'backup', 'rollback', 'isolation'] as const;
export type CheckName = (typeof CHECK_NAMES)[number];

export interface VerifyOptions {
  cluster: string;
  context?: string;
  url?: string;
  clusterProfile?: string;
  yes?: boolean;
  skip: CheckName[];
  image: string;
  storageClass?: string;
  report?: string;
  /** In milliseconds. */
  timeout: number;
}
