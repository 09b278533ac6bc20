// A world is the cluster, the table and the AWS account that a test's rigs run in. Each tier enters its own kind:
// memory.ts has everything in memory, server.ts a real API server, and sandbox.ts real controllers as well.

let current;

/** Undefined in a test that needs none. */
export const world = () => current;

export const enter = (next) => (current = next);
