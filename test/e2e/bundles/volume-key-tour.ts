import { CreateSnapshotCommand, CreateVolumeCommand, DeleteSnapshotCommand, EC2Client } from '@aws-sdk/client-ec2';
import { awsConfig, cli, sandbox } from '../../support/shared-sandbox.js';

/** Doctor, in a deployment that has copies of backups under its own key, before and after the CSI driver may use that. */
export async function volumeKeyTour() {
  const ec2 = new EC2Client(awsConfig());
  const { KeyArn } = (await sandbox.describeStack('outrigger')).outputs;
  const volume = { AvailabilityZone: 'us-east-1a', Size: 1, Encrypted: true, KmsKeyId: KeyArn };
  const { VolumeId } = await ec2.send(new CreateVolumeCommand(volume));
  const TagSpecifications = [{ ResourceType: 'snapshot', Tags: [{ Key: 'outrigger.dev/backup', Value: 'copied' }] }];
  const { SnapshotId } = await ec2.send(new CreateSnapshotCommand({ VolumeId, TagSpecifications }));
  const finding = async () => /. Volume key.*/.exec((await cli('doctor --cluster sandbox')).stdout)[0];

  const Resources = {
    Role: { Type: 'AWS::IAM::Role' },
    Association: {
      Type: 'AWS::EKS::PodIdentityAssociation',
      Properties: {
        ClusterName: 'sandbox',
        Namespace: 'kube-system',
        ServiceAccount: 'ebs',
        RoleArn: { 'Fn::GetAtt': ['Role', 'Arn'] },
      },
    },
  };
  const Condition = { Bool: { 'kms:GrantIsForAWSResource': 'true' } };
  const Statement = [{ Effect: 'Allow', Action: 'kms:CreateGrant', Resource: KeyArn, Condition }];
  const Policy = { Type: 'AWS::IAM::Policy', Properties: { Roles: [{ Ref: 'Role' }], PolicyDocument: { Statement } } };
  try {
    expect(await finding()).toMatch(/^✗.*the EBS CSI driver is not known/);
    await sandbox.deployStack('driver', { Resources });
    const podIdentityAssociations = [
      'arn:aws:eks:us-east-1:123456789012:podidentityassociation/sandbox/driver-Association',
    ];
    await sandbox.setAddOns('sandbox', [
      { addonName: 'aws-ebs-csi-driver', addonVersion: 'v1', status: 'ACTIVE', podIdentityAssociations },
    ]);
    expect(await finding()).toMatch(/^✗.*role\/driver-Role is not known/);
    await sandbox.deployStack('driver', { Resources: { ...Resources, Policy } });
    expect(await finding()).toMatch(/^✓.*may use the key/);
  } finally {
    await sandbox.destroyStack('driver');
    await ec2.send(new DeleteSnapshotCommand({ SnapshotId }));
  }
}
