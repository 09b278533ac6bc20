import { CreateHostedZoneCommand, ListResourceRecordSetsCommand, Route53Client } from '@aws-sdk/client-route-53';
import { awsClient } from './aws/client.js';

/** A public zone in Route 53. `records` gives its TXT records, each as its name and its value. */
export async function createZone(name, client = awsClient(Route53Client)) {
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
