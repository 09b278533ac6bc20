import { dirname } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { isRecord } from '../shared/collections.js';
import type { Capability } from '../shared/engine/definition.js';
import { messageOf, UserError } from '../shared/errors.js';
import { excessIn } from '../shared/manifests/limits.js';
import { readText, titleOfFile } from '../shared/text-file.js';
import { knownCapabilitiesOf } from './capabilities.js';
import { loadCapabilities } from './custom/load.js';

const MAX_MIB = 1;
const LIMITS = { values: 30_000, aliases: 1000 };

/** The file's documents, without the empty ones. */
function documentsAt(path: string): unknown[] {
  const text = readText(path, 'the settings', MAX_MIB);
  const excess = excessIn(text, LIMITS);
  if (excess) throw new UserError(`${titleOfFile(path)} is too large for settings. ${excess.problem}`);
  try {
    const documents = parseAllDocuments(text, { merge: true }).map((document) => {
      if (document.errors[0]) throw document.errors[0];
      return document.toJS() as unknown;
    });
    return documents.filter((value) => value !== null);
  } catch (error) {
    throw new UserError(`${titleOfFile(path)} is not valid YAML or JSON. ${messageOf(error)}`);
  }
}

/** Reads YAML or JSON, and loads the custom capabilities relative to the file. `parseSettings` checks the rest. */
export function readSettingsFile(path: string): object {
  const [settings, ...others] = documentsAt(path);
  if (settings === undefined) throw new UserError(`${path} is empty. Put the settings in it, or name no file.`);
  if (others.length > 0) throw new UserError(`${path} holds several documents. Put all settings in one.`);
  if (!isRecord(settings)) throw new UserError(`${path} must hold a mapping of settings, such as "clusters: [prod]".`);
  const capabilities = loadCapabilities(settings.capabilities, dirname(path));
  return capabilities ? { ...settings, capabilities } : settings;
}

/** The built-in capabilities, and the custom ones that a settings file names, if one is given. */
export function knownCapabilitiesIn(path: string | undefined): Capability[] {
  const settings: { capabilities?: unknown } = path ? readSettingsFile(path) : {};
  return knownCapabilitiesOf({ capabilities: loadCapabilities(settings.capabilities) ?? [] });
}
