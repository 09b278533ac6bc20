import * as z from 'zod';
import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE } from './limits.js';

// The parts that the requests and responses of many routes have in common.

export const objectName = z.string().regex(/^[a-z0-9][a-z0-9.-]{0,252}$/, 'must be a Kubernetes name');
export const reason = z.string().max(500).optional().describe('For the audit trail.');
export const cluster = z.string().max(40).describe("A cluster's alias.");

export const page = {
  limit: z.coerce.number().int().min(1).max(MAX_PAGE_SIZE).optional().describe(`Default ${DEFAULT_PAGE_SIZE}.`),
  cursor: z.string().max(1024).optional().describe('The `next` of the previous page.'),
};

/** The address of a resource, for a route that is about one namespaced kind. */
export const addressOf = (kind: string) => ({
  cluster,
  namespace: objectName,
  name: objectName.describe(`The name of the ${kind}.`),
});

export const next = z
  .string()
  .optional()
  .describe('Present while there may be more items. A page can be short, or empty, and still have it.');

const knowledge = z
  .array(z.object({ cluster: z.string(), asOf: z.string().optional(), stale: z.boolean() }))
  .describe('When each cluster was last read in full. The answer comes from the table, and is no older than that.');

export type Knowledge = z.infer<typeof knowledge>;

/** A response that comes from the table, and so says how fresh it is. */
export const answer = <Shape extends z.ZodRawShape>(shape: Shape) => z.object({ now: z.string(), knowledge, ...shape });

/** The response to a command. */
export const done = z.object({ message: z.string(), correlationId: z.string() });

export const release = z
  .string()
  .max(128)
  .optional()
  .describe('The release or revision that you saw. The command is refused for any other.');
