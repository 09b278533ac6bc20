import { CERTIFICATE, conditionsOf, ISSUER, servedCertificate } from '../../support/cert-manager-rig.js';
import { eventually } from '../../support/eventually.js';
import { cli, newPlace, sandbox } from '../../support/shared-sandbox.js';
import { installKind } from '../../support/syncs.js';

const CRD = 'crd/certificates.cert-manager.io';

/** The functions reuse for ten seconds what they know of the operator. */
const migrate = (flags, code, text) =>
  eventually(async () => {
    await sandbox.advance(11_000);
    const { code: exit, stdout, stderr } = await cli(`migrate cert-manager --context sandbox ${flags}`.trim());
    expect({ exit, output: stdout + stderr }).toEqual({ exit: code, output: expect.stringMatching(text) });
  });

/** cert-manager rewrites a Secret whose fields it does not have, and reissues for a literalSubject with no request. */
async function expectAsIfIssuedByCertManager(place, data) {
  const secret = await place.secret('web-tls');
  const [theirs, own] = ['cert-manager-certificates-issuing', 'outrigger'].map((name) =>
    secret.metadata.managedFields.find(({ manager }) => manager === name),
  );
  expect(secret.data).toEqual(data);
  expect(theirs).toMatchObject({
    operation: 'Apply',
    fieldsV1: {
      'f:data': { 'f:tls.key': {}, 'f:keystore.p12': {} },
      'f:metadata': {
        'f:labels': { 'f:controller.cert-manager.io/fao': {}, 'f:team': {} },
        'f:annotations': { 'f:cert-manager.io/common-name': {} },
      },
    },
  });
  expect(JSON.stringify(own.fieldsV1)).not.toMatch(/tls\.key|team|cert-manager\.io/);

  const { items } = JSON.parse(await place.kubectl(`get certificaterequests -n ${place.namespace} -o json`));
  expect(items).toMatchObject([
    {
      metadata: { annotations: { 'cert-manager.io/certificate-revision': '1' }, ownerReferences: [{ name: 'web' }] },
      spec: { issuerRef: { name: 'self' } },
    },
  ]);
  const der = Buffer.from(atob(items[0].spec.request).replace(/-----.*-----/g, ''), 'base64');
  // Go encodes a DC as a PrintableString, whose tag is 0x13.
  expect(der.includes('\x13\x07example')).toBe(true);
  expect([conditionsOf(items[0]).Ready, items[0].status.certificate]).toEqual(['True Issued', data['tls.crt']]);
}

test('a handover is checked, prepared and confirmed, and so is going back', async () => {
  const place = await newPlace();
  const { namespace } = place;
  const install = () => place.workload('cert-manager', { image: 'quay.io/jetstack/cert-manager-controller:v1' });
  await place.create(ISSUER, 'self', { spec: { selfSigned: {} } });
  await servedCertificate(place, 'web', {
    literalSubject: 'CN=web,DC=example',
    keystores: { pkcs12: { create: true, password: 'x' } },
    secretTemplate: { labels: { team: 'shop' } },
  });
  await eventually(async () =>
    expect(conditionsOf(await place.get(CERTIFICATE, 'web'))).toEqual({ Ready: 'True Ready' }),
  );
  await migrate('', 2, /No record was made/);

  await install();
  await migrate('', 0, /would change nothing/);
  await servedCertificate(place, 'java', { keystores: { jks: { create: true } } });
  await servedCertificate(place, 'new');
  await installKind(place, {
    apiVersion: 'cert-manager.io/v1',
    kind: 'CertificateRequest',
    plural: 'certificaterequests',
  });
  const request = {
    apiVersion: 'cert-manager.io/v1',
    kind: 'CertificateRequest',
    metadata: { name: 'csi', namespace },
  };
  await place.kubectl('create -f -', JSON.stringify(request));
  await migrate(
    '--yes',
    2,
    /java: .*JKS[^]*new: Outrigger would run issue[^]*does not serve the kind CertificateRequest[^]*Nothing was changed/,
  );
  expect(await place.secret('new-tls')).toBeUndefined();
  await place.kubectl(`delete ${CRD} --dry-run=server`);

  await place.kubectl(
    `delete -n ${namespace} certificates.cert-manager.io/java certificates.cert-manager.io/new certificaterequests/csi`,
  );
  await place.kubectl('delete crd/certificaterequests.cert-manager.io');
  await place.kubectl(
    `annotate ${CRD} meta.helm.sh/release-name=cm meta.helm.sh/release-namespace=certs helm.sh/resource-policy=keep`,
  );
  await migrate('--yes', 0, /1\. Have Helm keep the CRDs: helm upgrade cm -n certs/);
  await eventually(() =>
    expect(place.kubectl(`delete ${CRD} --dry-run=server`)).rejects.toThrow('would delete its objects'),
  );

  await migrate('', 2, /was prepared at .*, but cert-manager is still running/);
  await place.remove('Deployment', 'cert-manager');
  await migrate('', 0, /All are Ready, and no Secret or object has changed/);
  const { data } = await place.secret('web-tls');
  for (let run = 0; run < 2; run++) await migrate('--back --yes', 0, /Install cert-manager again/);
  await expectAsIfIssuedByCertManager(place, data);
  await migrate('--back', 2, /was prepared at .*, but cert-manager is not running yet/);
  await install();
  await migrate('--back', 0, /Outrigger writes none of them/);
  await place.patch('Secret', 'web-tls', { data: { 'ca.crt': '' } });
  await migrate('--back', 2, new RegExp(`Secret/${namespace}/web-tls has changed`));
  await place.remove('Deployment', 'cert-manager');
});
