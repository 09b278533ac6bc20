import { type EC2Client, type InstanceTypeInfo, paginateDescribeInstanceTypes } from '@aws-sdk/client-ec2';
import { GetProductsCommand, type PricingClient } from '@aws-sdk/client-pricing';
import * as z from 'zod';
import { mapConcurrently } from '../../../shared/collections.js';
import { messageOf } from '../../../shared/errors.js';
import { MIB } from '../../../shared/kube/quantity.js';
import { asClause } from '../../../shared/words.js';

/** An instance type. CPU is in thousandths of a core. */
export interface Offer {
  type: string;
  cpu: number;
  memory: number;
  /** How many pods can have an address. */
  addresses: number;
  architectures: string[];
  /** On demand, with Linux. */
  hourlyUSD?: number;
}

/** The Price List API answers for every Region, in only a few. */
export function pricingRegionFor(region: string): string {
  if (region.startsWith('cn-')) return 'cn-northwest-1';
  return region.startsWith('ap-') ? 'ap-south-1' : region.startsWith('eu-') ? 'eu-central-1' : 'us-east-1';
}

const dimension = z.object({ pricePerUnit: z.object({ USD: z.coerce.number() }) });
const product = z.object({
  terms: z.object({ OnDemand: z.record(z.string(), z.object({ priceDimensions: z.record(z.string(), dimension) })) }),
});

function offerOf({ InstanceType, VCpuInfo, MemoryInfo, NetworkInfo, ProcessorInfo }: InstanceTypeInfo): Offer {
  const { MaximumNetworkInterfaces = 0, Ipv4AddressesPerInterface = 1 } = NetworkInfo ?? {};
  return {
    type: InstanceType ?? '',
    cpu: (VCpuInfo?.DefaultVCpus ?? 0) * 1000,
    memory: (MemoryInfo?.SizeInMiB ?? 0) * MIB,
    // Each interface keeps one address, and two pods use the node's own.
    addresses: MaximumNetworkInterfaces * (Ipv4AddressesPerInterface - 1) + 2,
    architectures: ProcessorInfo?.SupportedArchitectures ?? [],
  };
}

export class Offers {
  constructor(
    private readonly ec2: EC2Client,
    private readonly pricing: PricingClient,
    private readonly region: string,
  ) {}

  /** Those of these types that the Region has. Without the Price List API they come with no prices, and the reason. */
  async of(types: string[]): Promise<{ offers: Offer[]; error?: string }> {
    const offers: Offer[] = [];
    // As a filter, since a name that does not exist would fail the whole request.
    const pages = paginateDescribeInstanceTypes(
      { client: this.ec2 },
      { Filters: [{ Name: 'instance-type', Values: types }] },
    );
    for await (const { InstanceTypes = [] } of pages) offers.push(...InstanceTypes.map(offerOf));
    try {
      return {
        offers: await mapConcurrently(offers, 4, async (offer) => ({
          ...offer,
          hourlyUSD: await this.priceOf(offer.type),
        })),
      };
    } catch (error) {
      return { offers, error: asClause(messageOf(error)).slice(0, 200) };
    }
  }

  private async priceOf(instanceType: string): Promise<number | undefined> {
    const terms = {
      instanceType,
      regionCode: this.region,
      operatingSystem: 'Linux',
      preInstalledSw: 'NA',
      tenancy: 'Shared',
      capacitystatus: 'Used',
      marketoption: 'OnDemand',
    };
    const Filters = Object.entries(terms).map(([Field, Value]) => ({ Type: 'TERM_MATCH' as const, Field, Value }));
    const answer: { PriceList?: unknown[] } = await this.pricing.send(
      new GetProductsCommand({ ServiceCode: 'AmazonEC2', Filters }),
    );
    return (answer.PriceList ?? [])
      .flatMap((text) => Object.values(product.safeParse(JSON.parse(String(text))).data?.terms.OnDemand ?? {}))
      .flatMap(({ priceDimensions }) => Object.values(priceDimensions))
      .map(({ pricePerUnit }) => pricePerUnit.USD)
      .find((price) => price > 0);
  }
}
