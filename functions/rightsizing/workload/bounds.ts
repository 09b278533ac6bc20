import { MIB, roundUp } from '../../../shared/kube/quantity.js';
import { type Estimate, spell } from '../recommender/estimate.js';

// From what a container needs of one resource to the request and the limit that it should have.

/** How far above its peak a limit stays when it comes down. CPU's peak is a mean over minutes, which hides bursts. */
const ROOM_OVER_PEAK = { cpu: 2, memory: 1.25 };
const ROOM_OVER_TRIGGER = 1.25;
/** Less growth than this is not worth a disruption. */
const LEAST_GROWTH = 1.15;

export interface Allotment {
  request?: number;
  limit?: number;
}

export interface Bounds {
  resource: 'cpu' | 'memory';
  present: Allotment;
  minAllowed?: number;
  maxAllowed?: number;
  keepsLimit: boolean;
  /** Of the namespace's LimitRanges. */
  range: { min: number; max: number; ratio: number };
  /** The usage at which an HPA adds pods. */
  trigger: number;
  /** What keeps it clear of the sizes that did harm. */
  safe: Required<Allotment>;
}

export interface Fitted extends Allotment {
  why: string;
  /** It has too little, by enough to act on. */
  isShort: boolean;
  /** maxAllowed or RequestsOnly keeps its memory limit under what it needs. */
  isCapped?: boolean;
}

export function fit(need: Pick<Estimate, 'request' | 'peak' | 'why'>, bounds: Bounds): Fitted {
  const { resource, present, minAllowed = 0, maxAllowed = Infinity, keepsLimit, range, trigger, safe } = bounds;
  const step = resource === 'memory' ? MIB : 1;
  const { request: before = 0, limit: ceiling } = present;
  const peak = roundUp(need.peak, step);
  let { request, why } = need;
  const move = (to: number, reason: string) => {
    if (to !== request) [request, why] = [to, `${reason}, where usage asks for ${spell(resource, need.request)}`];
  };

  const room = roundUp(Math.max(peak * ROOM_OVER_PEAK[resource], trigger * ROOM_OVER_TRIGGER, safe.limit), step);
  const floor = Math.max(peak, Math.min(ceiling ?? 0, room));
  // A limit above its request would take the pod out of the class Guaranteed.
  const staysEqual = ceiling === before && !keepsLimit;
  if (staysEqual) move(Math.max(request, floor), 'kept equal to its limit, which needs room above the peak');
  move(Math.max(request, Math.min(before, roundUp(safe.request, step))), 'kept clear of a size that did harm');
  move(Math.max(request, minAllowed), 'minAllowed');
  move(Math.min(request, maxAllowed), 'maxAllowed');
  if (staysEqual)
    move(Math.max(request, Math.min(before, floor)), 'kept equal to its limit, which does not come down to the peak');
  move(Math.max(request, range.min), "the LimitRange's minimum");

  let limit = ceiling;
  if (staysEqual) limit = request;
  else if (ceiling !== undefined && keepsLimit) move(Math.min(request, ceiling), 'held under its limit');
  else if (ceiling !== undefined) {
    // The ratio is kept, though a request that grows a hundredfold does not take its limit along.
    const inRatio = roundUp(
      Math.min(before ? (ceiling * request) / before : ceiling, Math.max(ceiling, 2 * request)),
      step,
    );
    limit =
      request === before && peak <= ceiling
        ? ceiling
        : Math.max(peak, request, Math.min(range.max, Math.max(floor, inRatio)));
  }
  move(Math.max(request, roundUp((limit ?? 0) / range.ratio, step)), "the LimitRange's ratio to its limit");

  const isOverrun = (resource === 'memory' && peak > before) || before < minAllowed;
  const isShort =
    request > before * LEAST_GROWTH || (isOverrun && request > before) || (peak > (ceiling ?? Infinity) && !keepsLimit);
  const isCapped = resource === 'memory' && (staysEqual ? request < peak : keepsLimit && peak > (ceiling ?? Infinity));
  return { request, limit, why, isShort, isCapped };
}
