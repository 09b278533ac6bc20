import { UserError } from '../shared/errors.js';
import { readDocuments } from '../shared/yaml-file.js';

/** Reads YAML or JSON. What it holds is checked by `parseSettings`. */
export function readSettingsFile(path: string): object {
  const [settings, ...others] = readDocuments(path, 'the settings', 1);
  if (settings === undefined) throw new UserError(`${path} is empty. Put the settings in it, or name no file.`);
  if (others.length > 0) throw new UserError(`${path} holds several documents. Put all settings in one.`);
  if (typeof settings !== 'object' || settings === null || Array.isArray(settings)) {
    throw new UserError(`${path} must hold a mapping of settings, such as "clusters: [prod]".`);
  }
  return settings;
}
