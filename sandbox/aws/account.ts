export const ACCOUNT = '123456789012';
export const REGION = 'us-east-1';

export const arnOf = (service: string, resource: string, region = REGION): string =>
  `arn:aws:${service}:${service === 'iam' ? '' : region}:${ACCOUNT}:${resource}`;
