import { S3Client } from '@aws-sdk/client-s3';
import { ObjectStore } from '../../../shared/aws/objects.js';
import { world } from '../worlds/current.js';
import { awsClient } from './client.js';

/** The deployment's bucket, in the test's world. */
export const objectStore = () => new ObjectStore(awsClient(S3Client), world().home.bucketName, world().home.keyArn);
