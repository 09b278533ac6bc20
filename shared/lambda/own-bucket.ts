import { bulkClient, ObjectStore } from '../aws/objects.js';
import { requiredVariable } from '../environment.js';
import { VARIABLES } from './variables.js';

/** The bucket that the template gives this function. */
export const ownBucket = (): ObjectStore =>
  new ObjectStore(bulkClient(), requiredVariable(VARIABLES.bucket), requiredVariable(VARIABLES.key));
