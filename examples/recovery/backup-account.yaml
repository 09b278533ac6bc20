# Deploy this with CloudFormation in the account and Region that are to keep the copies. Its outputs are the setting backupCopies.
AWSTemplateFormatVersion: '2010-09-09'
Description: Keeps copies of Outrigger's backups where the loss of the deployment's account does not reach them

Parameters:
  SourceAccount: { Type: String, AllowedPattern: '[0-9]{12}', Description: The account of Outrigger's core stack }
  SourceRole: { Type: String, Description: "The ARN of the backups function's role there" }

Resources:
  Key:
    Type: AWS::KMS::Key
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      EnableKeyRotation: true
      KeyPolicy:
        Version: '2012-10-17'
        Statement:
          - Effect: Allow
            Principal: { AWS: { Ref: AWS::AccountId } }
            Action: kms:*
            Resource: '*'
          - Effect: Allow
            Principal: { AWS: { Ref: SourceAccount } }
            Action: [kms:CreateGrant, kms:Decrypt, kms:DescribeKey, kms:GenerateDataKey*, kms:ReEncrypt*]
            Resource: '*'
            Condition: { ArnEquals: { aws:PrincipalArn: { Ref: SourceRole } } }
          # A restored volume is under this key, and the EBS CSI driver of any cluster here must be able to attach it.
          - Effect: Allow
            Principal: { AWS: '*' }
            Action: [kms:CreateGrant, kms:Decrypt, kms:DescribeKey, kms:GenerateDataKeyWithoutPlaintext, kms:ReEncrypt*]
            Resource: '*'
            Condition:
              StringEquals:
                kms:CallerAccount: { Ref: AWS::AccountId }
                kms:ViaService: { Fn::Sub: 'ec2.${AWS::Region}.amazonaws.com' }

  # The source can delete an archive, as retention must. It cannot delete the version that stays behind.
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      VersioningConfiguration: { Status: Enabled }
      OwnershipControls: { Rules: [{ ObjectOwnership: BucketOwnerEnforced }] }
      LifecycleConfiguration:
        Rules: [{ Status: Enabled, NoncurrentVersionExpiration: { NoncurrentDays: 14 } }]

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: { Ref: Bucket }
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - Effect: Allow
            Principal: { AWS: { Ref: SourceAccount } }
            Action: [s3:ListBucket, s3:PutObject, s3:DeleteObject]
            Resource: [{ Fn::GetAtt: [Bucket, Arn] }, { Fn::Sub: '${Bucket.Arn}/backups/*' }]
            Condition: { ArnEquals: { aws:PrincipalArn: { Ref: SourceRole } } }

  # The same for EBS snapshots. RDS has nothing like it.
  RecycleBin:
    Type: AWS::Rbin::Rule
    Properties:
      ResourceType: EBS_SNAPSHOT
      RetentionPeriod: { RetentionPeriodUnit: DAYS, RetentionPeriodValue: 14 }

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement:
          - Effect: Allow
            Principal: { AWS: { Ref: SourceAccount } }
            Action: sts:AssumeRole
            Condition: { ArnEquals: { aws:PrincipalArn: { Ref: SourceRole } } }
      Policies:
        - PolicyName: copies
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - Effect: Allow
                Action:
                  - ec2:CopySnapshot
                  - ec2:DescribeSnapshots
                  - rds:DescribeDBClusterSnapshots
                  - rds:DescribeDBSnapshots
                  - dynamodb:ListBackups
                Resource: '*'
              - Effect: Allow
                Action: ec2:CreateTags
                Resource: '*'
                Condition: { StringEquals: { ec2:CreateAction: CopySnapshot } }
              - Effect: Allow
                Action: ec2:DeleteSnapshot
                Resource: '*'
                Condition: { 'Null': { aws:ResourceTag/outrigger.dev/backup: 'false' } }
              - Effect: Allow
                Action:
                  - rds:AddTagsToResource
                  - rds:CopyDBClusterSnapshot
                  - rds:CopyDBSnapshot
                  - rds:DeleteDBClusterSnapshot
                  - rds:DeleteDBSnapshot
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:rds:${AWS::Region}:*:cluster-snapshot:outrigger-*
                  - Fn::Sub: arn:${AWS::Partition}:rds:${AWS::Region}:*:snapshot:outrigger-*
                  - Fn::Sub: arn:${AWS::Partition}:rds:${AWS::Region}:${AWS::AccountId}:og:*
              - Effect: Allow
                Action: [kms:CreateGrant, kms:Decrypt, kms:DescribeKey, kms:GenerateDataKey*, kms:ReEncrypt*]
                Resource: { Fn::GetAtt: [Key, Arn] }

Outputs:
  region: { Value: { Ref: AWS::Region } }
  bucketName: { Value: { Ref: Bucket } }
  keyArn: { Value: { Fn::GetAtt: [Key, Arn] } }
  roleArn: { Value: { Fn::GetAtt: [Role, Arn] } }
