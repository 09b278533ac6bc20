import type { Stacks } from '../cloudformation/stacks.js';
import { jsonIn, jsonReply, xmlReply } from '../host/network.js';
import type { Iam } from './iam.js';
import { awsError, type Emulator, formIn, type Service } from './service.js';

// What KMS and IAM say about the keys and roles of the deployed templates. Other calls go to moto.

export const kms = (moto: Emulator, stacks: Stacks): Service => ({
  needs: (call) => [{ action: `kms:${call.operation}`, resource: jsonIn<{ KeyId?: string }>(call).KeyId ?? '*' }],
  handle(call) {
    const { KeyId } = jsonIn<{ KeyId?: string }>(call);
    const key = stacks.all<{ KeyPolicy: object }>('AWS::KMS::Key').find(({ attributes }) => attributes.Arn === KeyId);
    if (!key || call.operation !== 'GetKeyPolicy') return moto.forward(call);
    return jsonReply({ Policy: JSON.stringify(key.properties.KeyPolicy) });
  },
});

export const policySimulator = (moto: Emulator, iam: Iam): Service => ({
  operationOf: (request) => formIn(request).Action ?? '*',
  needs: (call) => [{ action: `iam:${call.operation}`, resource: formIn(call).PolicySourceArn ?? '*' }],
  handle(call) {
    if (call.operation !== 'SimulatePrincipalPolicy') return moto.forward(call);
    const form = formIn(call);
    const resource = form['ResourceArns.member.1'];
    if (!resource) return awsError(400, 'InvalidInput', 'The sandbox simulates only a call on one resource.');
    const valuesOf = (pattern: RegExp) => Object.entries(form).filter(([name]) => pattern.test(name));
    const context = Object.fromEntries(
      valuesOf(/ContextKeyName$/).map(([name, key = '']) => [
        key,
        form[name.replace(/Name$/, 'Values.member.1')] ?? '',
      ]),
    );
    const member = valuesOf(/^ActionNames/).map(([, action = '']) => ({
      EvalActionName: action,
      EvalDecision: iam.allows(form.PolicySourceArn ?? '', { action, resource, context }) ? 'allowed' : 'implicitDeny',
    }));
    return xmlReply({
      SimulatePrincipalPolicyResponse: { SimulatePrincipalPolicyResult: { EvaluationResults: { member } } },
    });
  },
});
