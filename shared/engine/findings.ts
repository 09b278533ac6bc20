export interface Why {
  /** One word in CamelCase, for programs. */
  reason: string;
  /** For people: what is wrong, and what to do. */
  message: string;
}

/** One thing that must hold for a resource to be Ready. It becomes a condition. */
export interface Finding extends Why {
  type: string;
  /** `pending` may resolve by itself. `stalled` needs someone to change something. */
  state: 'met' | 'pending' | 'stalled';
}

export const met = (type: string, why: Why): Finding => ({ type, state: 'met', ...why });

export const pending = (type: string, why: Why): Finding => ({ type, state: 'pending', ...why });

export const stalled = (type: string, why: Why): Finding => ({ type, state: 'stalled', ...why });
