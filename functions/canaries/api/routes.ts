import * as z from 'zod';
import { addressOf, done, reason, release } from '../../../shared/api/fields.js';
import { route } from '../../../shared/api/route.js';

export const routes = {
  promote: route(
    'approve',
    "Promote a Canary's release with no more analysis",
    z.strictObject({ ...addressOf('Canary'), release, reason }),
    done,
  ),
};
