import * as z from 'zod';
import { repositoriesSetting } from './git/repositories.js';

const price = z.number({ error: 'must be dollars an hour, such as 0.04' }).positive('must be more than 0');
const prices = z.strictObject({ cpu: price, memory: price });

/** Dollars an hour, for a core and for a GiB. */
export type Prices = z.output<typeof prices>;

export const clusterSettings = z.object({ prices: prices.optional(), repositories: repositoriesSetting.optional() });
