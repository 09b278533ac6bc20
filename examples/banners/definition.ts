import * as z from 'zod';
import { defineCapability } from '../../shared/engine/definition.js';
import { commonSpec } from '../../shared/engine/fields.js';
import { defineKind } from '../../shared/engine/kind.js';
import { configMaps } from '../../shared/kube/builtins.js';

export const banners = defineKind({
  kind: 'Banner',
  plural: 'banners',
  shortName: 'obanner',
  namespaced: true,
  description: 'Keeps a text in the ConfigMap of its name, until a given time.',
  spec: z.object({
    text: z.string().max(200).describe('What it says.'),
    until: z.iso.datetime().optional().describe('When the text is taken down.'),
    ...commonSpec,
  }),
  status: z.object({ isShown: z.boolean().optional().describe('Whether the text is up.') }),
  columns: [{ name: 'Shown', jsonPath: '.status.isShown' }],
});

export const bannersCapability = defineCapability({
  name: 'banners',
  description: 'Puts banners up, and takes them down.',
  enabledByDefault: false,
  timeoutSeconds: 60,
  memoryMiB: 512,
  kinds: [banners],
  reads: [configMaps],
  kubePermissions: [{ type: configMaps, verbs: ['create', 'patch'] }],
  awsPermissions: [],
  endpoints: [],
});
