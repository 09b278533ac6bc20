import * as z from 'zod';

const subjectSchema = z.object({
  subject: z.string().describe('Such as "Deployment web".'),
  lastChanges: z.array(z.string()).describe('Who last changed the subject and its ConfigMaps, and when.'),
  pods: z.array(z.object({ name: z.string(), node: z.string().optional(), state: z.string() })),
  events: z.array(
    z.object({
      time: z.string(),
      type: z.string().optional(),
      reason: z.string().optional(),
      message: z.string().optional(),
      on: z.string(),
    }),
  ),
  logs: z.array(
    z.object({
      pod: z.string(),
      container: z.string(),
      previous: z.boolean().describe("Whether the lines are from before the container's last restart."),
      lines: z.array(z.string()).optional(),
      error: z.string().optional().describe('Why the log could not be read.'),
    }),
  ),
});

export const evidenceSchema = z.object({
  recordedAt: z.string(),
  summary: z.array(z.string()).describe('The lines that the status shows. Logs may be sensitive, so it has none.'),
  subjects: z.array(subjectSchema),
});

export type Evidence = z.infer<typeof evidenceSchema>;
