import { CreateHostedZoneCommand, ListResourceRecordSetsCommand, Route53Client } from '@aws-sdk/client-route-53';

/** A public zone in Route 53. `records` gives its TXT records, each as its name and its value. */
export async function createZone(config, name) {
  const client = new Route53Client(config);
  const { HostedZone } = await client.send(new CreateHostedZoneCommand({ Name: name, CallerReference: name }));
  async function records() {
    const { ResourceRecordSets } = await client.send(
      new ListResourceRecordSetsCommand({ HostedZoneId: HostedZone.Id }),
    );
    return ResourceRecordSets.filter(({ Type }) => Type === 'TXT').map(
      ({ Name, ResourceRecords }) => `${Name} ${ResourceRecords[0].Value}`,
    );
  }
  return { name, records };
}
