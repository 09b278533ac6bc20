import { createContext } from 'preact';
import type { Fleet } from './views/view.js';

/** The consoles of two deployments look alike, so each dialog that changes something shows the deployment's name. */
export const Deployment = createContext('');

/** The pauses that are in force anywhere in the deployment. */
export const AllPauses = createContext<Fleet['pauses']>([]);

export const titleOfDeployment = ({ deployment: { name, region, caller } }: Fleet): string =>
  `${name} in ${caller.split(':')[4]}, ${region}`;
