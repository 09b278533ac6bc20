const DOMAIN = 'reloader.stakater.com';

export const AUTO = `${DOMAIN}/auto`;
export const SEARCH = `${DOMAIN}/search`;
export const PAUSE_PERIOD = `deployment.${DOMAIN}/pause-period`;
/** Reloader and Outrigger both set this on a Deployment that they pause, so either can resume it. */
export const PAUSED_AT = `deployment.${DOMAIN}/paused-at`;

/** With its strategy `annotations`, Reloader restarts a workload by setting this on the pod template. */
export const LAST_RELOADED = `${DOMAIN}/last-reloaded-from`;

/** These two go on a ConfigMap or a Secret. */
export const MATCH = `${DOMAIN}/match`;
export const IGNORE = `${DOMAIN}/ignore`;

/** A workload's annotations that concern only one kind, such as ConfigMap. */
export function annotationsFor(kind: string) {
  const word = kind.toLowerCase();
  return {
    reload: `${word}.${DOMAIN}/reload`,
    auto: `${word}.${DOMAIN}/auto`,
    exclude: `${word}s.exclude.${DOMAIN}/reload`,
  };
}

export const CSI_PREFIX = `secretproviderclass.${DOMAIN}/`;

/** A workload takes part only if it has an annotation that starts with one of these. */
export const PREFIXES = [AUTO, SEARCH, PAUSED_AT, `configmap.${DOMAIN}/`, `secret.${DOMAIN}/`, CSI_PREFIX];
