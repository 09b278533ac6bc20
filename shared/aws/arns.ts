export const accountIn = (arn: string): string => arn.split(':')[4] ?? '';
