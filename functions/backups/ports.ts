import type { Repository } from '../../shared/backups/repository.js';
import type { Drivers } from './snapshots/drivers.js';

/** Where backups are kept in one Region. */
export interface Site {
  region: string;
  keyArn: string;
  repository: Repository;
  drivers: Drivers;
  /** Where the bucket and the key are another account's: that account, and the drivers that act in it. */
  owner?: { account: string; drivers: Drivers };
}

/** What the backups function reaches in AWS. */
export interface Ports {
  home: Site;
  /** The second Region, if the settings name one. */
  copies?: Site;
}
