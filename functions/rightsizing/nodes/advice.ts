import { unique } from '../../../shared/collections.js';
import type { Node, Pod } from '../../../shared/kube/builtins.js';
import { type Amounts, combine, fitsIn, minus } from '../../../shared/kube/quantity.js';
import { allocatableOf, mayRunOn } from '../../../shared/kube/scheduling.js';
import { belongsToNode, pathOfPod } from '../../../shared/workloads/drain.js';
import { dollars, HOURS_A_MONTH, monthlyCostOf } from '../money.js';
import { briefly } from '../workload/size.js';
import type { ScalingGroup } from './groups.js';
import type { Offer } from './offers.js';
import { allocatableOn, itemOf, nodesFor } from './packing.js';
import { type GroupFacts, zoneOf } from './state.js';

/** Another type means a new group, and its room is only an estimate. */
const LEAST_SHARE_SAVED = 0.1;
const SIZES = ['large', 'xlarge', '2xlarge', '4xlarge', '8xlarge'];

export interface Layout {
  type: string;
  count: number;
  /** Of one node, a month. */
  price: number;
}

export interface GroupAdvice {
  /** With the present type. */
  needed: Layout;
  cheapest: Layout;
  /** Pods that the scheduler has found no node for, and that one of these would take. */
  waiting: Pod[];
  reasons: string[];
}

/** The commonest, since a group can have several. */
export function presentTypeOf({ instances }: ScalingGroup): string {
  const count = (wanted: string) => instances.filter(({ type }) => type === wanted).length;
  return unique(instances.map(({ type }) => type)).sort((a, b) => count(b) - count(a) || a.localeCompare(b))[0] ?? '';
}

export function typesToCompare(present: string, given?: string[]): string[] {
  const [, letter = '', generation = ''] = /^([a-z]+)(\d[^.]*)\./.exec(present) ?? [];
  const families = ['c', 'm', 'r'].includes(letter) ? ['c', 'm', 'r'] : [letter];
  return unique([
    present,
    ...(given ?? families.flatMap((each) => SIZES.map((size) => `${each}${generation}.${size}`))),
  ]);
}

/** The scheduler's words for what another node would fix. A missing claim, say, it would not. */
const LACK_OF_ROOM = /Insufficient|Too many pods|anti-affinity|free ports|max volume count/;

const lacksRoom = ({ spec, status }: Pod): boolean =>
  !spec.nodeName &&
  Boolean(
    status?.conditions?.some(({ reason, message = '' }) => reason === 'Unschedulable' && LACK_OF_ROOM.test(message)),
  );

export const podsOnNode = (pods: Pod[], { metadata }: Node): Pod[] =>
  pods.filter(({ spec }) => spec.nodeName === metadata.name);

const requestsOfAll = (pods: Pod[]): Amounts => combine(pods.map((pod) => itemOf(pod).requests));

export function adviseGroup({ resource, group, scaling, nodes, pods, catalogue, prices }: GroupFacts): GroupAdvice {
  const type = presentTypeOf(scaling);
  const hosted = nodes.map((node) => podsOnNode(pods, node));
  const daemons = combine(
    hosted.map((each) => requestsOfAll(each.filter(belongsToNode))),
    Math.max,
  );
  const [smallest = {}] = nodes.map(allocatableOf).sort((a, b) => (a.memory ?? 0) - (b.memory ?? 0));
  const room = minus(smallest, daemons);
  const unplaced = pods.filter(
    (pod) => lacksRoom(pod) && !belongsToNode(pod) && nodes.some((node) => mayRunOn(pod.spec, node)),
  );
  const waiting = unplaced.filter((pod) => fitsIn(itemOf(pod).requests, room));
  const movable = [...hosted.flat().filter((pod) => !belongsToNode(pod)), ...waiting];
  const items = movable.map(itemOf);

  const zones = unique(nodes.map(zoneOf)).length;
  const { min = 1, max = Infinity } = resource.spec.replicas ?? {};
  const own = catalogue.offers.find((offer) => offer.type === type);
  const isPriced = own?.hourlyUSD !== undefined;
  const priceOf = (offer?: Offer) =>
    isPriced
      ? (offer?.hourlyUSD ?? Infinity) * HOURS_A_MONTH
      : monthlyCostOf(offer ? { cpu: offer.cpu, memory: offer.memory } : smallest, prices);
  const packed = nodesFor(items, room);
  const wanted = Number.isFinite(packed) ? Math.max(packed, zones, min, scaling.min) : scaling.desired;
  const needed = {
    type,
    count: Math.min(wanted, Math.max(scaling.min, Math.min(max, scaling.max))),
    price: priceOf(own),
  };

  // With prefix delegation or a setting of the kubelet's, the present limit on pods holds for any type.
  const podLimit = own && smallest.pods !== allocatableOn(own).pods ? smallest.pods : undefined;
  const others = catalogue.offers
    .filter((offer) => offer !== own && offer.architectures.some((each) => own?.architectures.includes(each)))
    .map((offer): Layout => {
      const allocatable = { 'ephemeral-storage': smallest['ephemeral-storage'], ...allocatableOn(offer, podLimit) };
      const least = Math.max(zones, min, Math.min(2, scaling.desired));
      return {
        type: offer.type,
        count: Math.max(nodesFor(items, minus(allocatable, daemons)), least),
        price: priceOf(offer),
      };
    })
    .filter(({ count }) => count <= max);
  const total = ({ count, price }: Layout) => count * price;
  const cheapest = others
    .filter((each) => total(each) <= wanted * needed.price * (1 - LEAST_SHARE_SAVED))
    .reduce((a, b) => (a === needed || total(b) < total(a) ? b : a), needed);

  const lines: [unknown, string][] = [
    [
      true,
      `${movable.length} pods request ${briefly(requestsOfAll(movable))}. A node has ${briefly(room)} and ${room.pods} pods beside its DaemonSets.`,
    ],
    [Number.isFinite(packed), `They pack on ${packed} nodes of ${type}, with a tenth of each to spare.`],
    [!Number.isFinite(packed), 'Some would not fit its smallest node, so the count stays.'],
    [wanted > packed, `It keeps ${wanted}, for its minimum and a node in each zone.`],
    [wanted > needed.count, `Its maximum is ${needed.count}. Raise that, in the node group and in replicas.max.`],
    [waiting.length > 0, `${waiting.length} pods wait for a node.`],
    [
      unplaced.length > waiting.length,
      `These fit no node of it: ${unplaced
        .filter((pod) => !waiting.includes(pod))
        .slice(0, 5)
        .map(pathOfPod)
        .join(', ')}.`,
    ],
    [
      cheapest !== needed,
      `${cheapest.count} of ${cheapest.type} would cost ${dollars(total(cheapest))} a month. A type cannot be changed: make a new node group.`,
    ],
    [
      !isPriced,
      `Prices are the cluster's rates for CPU and memory, since the Price List API gave none${catalogue.error ? `: ${catalogue.error}` : ''}.`,
    ],
    [group.isSpot, 'Prices are on demand. Spot capacity costs less.'],
  ];
  return { needed, cheapest, waiting, reasons: lines.flatMap(([holds, line]) => (holds ? [line] : [])) };
}
