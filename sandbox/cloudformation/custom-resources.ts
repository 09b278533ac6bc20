import { randomUUID } from 'node:crypto';
import { UserError } from '../../shared/errors.js';
import { arnOf } from '../aws/account.js';
import type { Gateway } from '../aws/gateway.js';
import type { Lambda } from '../aws/lambda.js';
import { jsonIn } from '../host/network.js';
import { type Deployed, HalfCreated, type Provider } from './resources.js';

interface Properties {
  ServiceToken: string;
}

interface Answer {
  Status: string;
  PhysicalResourceId: string;
  RequestId: string;
  Reason?: string;
}

/** CloudFormation's side of the custom resource protocol. */
export function customResourceProvider(gateway: Gateway, lambda: Lambda): Provider<Properties> {
  const answers = new Map<string, Answer>();
  gateway.route('/_cloudformation/', (request) => {
    if (request.headers['content-type']) return { status: 403 }; // as S3 does, since the URL is signed without one
    answers.set(request.url.pathname, jsonIn(request));
    return { status: 200 };
  });

  async function ask(
    RequestType: string,
    resource: Omit<Deployed<Properties>, 'attributes'>,
    more: object,
  ): Promise<Answer> {
    const { stack, logicalId, type, properties } = resource;
    const RequestId = randomUUID();
    const path = `/_cloudformation/${RequestId}`;
    await lambda
      .invoke(properties.ServiceToken, {
        RequestType,
        RequestId,
        ServiceToken: properties.ServiceToken,
        ResponseURL: gateway.url + path,
        StackId: arnOf('cloudformation', `stack/${stack}`),
        LogicalResourceId: logicalId,
        ResourceType: type,
        ResourceProperties: properties,
        ...more,
      })
      .catch(console.log);
    const answer = answers.get(path);
    const Reason = 'CloudFormation did not receive a response from the custom resource.';
    return answer?.RequestId === RequestId
      ? answer
      : { Status: 'FAILED', PhysicalResourceId: logicalId, RequestId, Reason };
  }

  const failure = ({ logicalId }: { logicalId: string }, { Reason }: Answer) =>
    new UserError(`${logicalId} failed: ${Reason}`);

  async function remove(resource: Deployed<Properties>): Promise<void> {
    const answer = await ask('Delete', resource, { PhysicalResourceId: resource.attributes.Ref });
    if (answer.Status !== 'SUCCESS') throw failure(resource, answer);
  }

  return {
    remove,
    async put(resource, previous) {
      const answer = await (previous
        ? ask('Update', resource, {
            PhysicalResourceId: previous.attributes.Ref,
            OldResourceProperties: previous.properties,
          })
        : ask('Create', resource, {}));
      const attributes = { Ref: answer.PhysicalResourceId };
      if (answer.Status === 'SUCCESS') return attributes;
      throw previous ? failure(resource, answer) : new HalfCreated(failure(resource, answer).message, attributes);
    },
  };
}
