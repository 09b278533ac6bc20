import { X509Certificate, createPrivateKey } from 'node:crypto';
import { secretText } from '../../shared/kube/builtins.js';
import { memoized } from '../../shared/memoized.js';

export const conditionOf = (object, type) => object.status.conditions?.find((condition) => condition.type === type);

/** What kubectl wait, Flux and Argo CD rely on. Every status that a test reads goes through this. */
export const checkStatus = ({ metadata: { generation }, status: { conditions, observedGeneration } }) =>
  checkConditions(JSON.stringify({ metadata: { generation }, status: { conditions, observedGeneration } }));

/** A status that has passed is not checked again. */
const checkConditions = memoized((text) => {
  const object = JSON.parse(text);
  const { conditions, observedGeneration } = object.status;
  if (!conditions) return expect(observedGeneration).toBe(-1);

  expect(observedGeneration).toBeLessThanOrEqual(object.metadata.generation);
  for (const condition of conditions) {
    expect(condition).toEqual({
      type: expect.stringMatching(/^[A-Z]\w+$/),
      status: expect.stringMatching(/^(True|False|Unknown)$/),
      reason: expect.stringMatching(/^[A-Z]\w+$/),
      message: expect.not.stringMatching(/^$|undefined|\[object |PRIVATE KEY/),
      observedGeneration,
      lastTransitionTime: expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/),
    });
  }
  const abnormal = conditions.filter(({ type }) => type === 'Reconciling' || type === 'Stalled');
  expect(abnormal.filter(({ status }) => status !== 'True')).toEqual([]);
  if (conditionOf(object, 'Ready').status === 'True') {
    expect(abnormal).toEqual([]);
    expect(conditions.filter(({ status }) => status !== 'True')).toEqual([]);
  } else if (!conditionOf(object, 'Suspended')) expect(abnormal).toHaveLength(1);
}, 1000);

/** The fault runs ask after every write, mostly about the same pair. */
const checkedPair = memoized((text) => {
  const [certificatePem, keyPem] = JSON.parse(text);
  const certificate = new X509Certificate(certificatePem);
  expect(certificate.checkPrivateKey(createPrivateKey(keyPem))).toBe(true);
  return certificate;
}, 16);

/** Gives the Secret's certificate, having checked that the key is its own. */
export const checkPair = (secret) =>
  checkedPair(JSON.stringify([secretText(secret, 'tls.crt'), secretText(secret, 'tls.key')]));
