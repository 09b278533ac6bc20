import { GetSecretValueCommand, type SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { isAccessDenied } from '../../../shared/aws/errors.js';
import { jsonAs } from '../../../shared/json.js';
import type { Clock } from '../../../shared/time/clock.js';
import { MINUTE } from '../../../shared/time/duration.js';
import { appJwt, appSchema, gitHub, GITHUB_API, gitHubHeaders, installationToken } from './github.js';
import { gitLab, GITLAB_API, gitLabHeaders } from './gitlab.js';
import { callsTo, type Fetch, type Host, HostError } from './host.js';
import type { Repository } from './repositories.js';

/** A rotated secret takes effect within this time. An installation's token lasts an hour. */
const TOKEN_KEPT_FOR = 5 * MINUTE;

/** Connects to the repositories that the settings name. */
export class GitHosts {
  private readonly tokens = new Map<string, { token: string; until: number }>();

  constructor(
    private readonly secrets: SecretsManagerClient,
    private readonly fetch: Fetch,
    private readonly clock: Clock,
  ) {}

  of(repository: Repository): Host {
    const { github, gitlab = '', branch, apiUrl = github ? GITHUB_API : GITLAB_API } = repository;
    const headersFor = github ? gitHubHeaders : gitLabHeaders;
    const call = callsTo(apiUrl, async () => headersFor(await this.tokenFor(repository, apiUrl)), this.fetch);
    return github ? gitHub(call, github, branch) : gitLab(call, gitlab, branch);
  }

  private async tokenFor(repository: Repository, apiUrl: string): Promise<string> {
    const key = JSON.stringify([apiUrl, repository.github, repository.secretId]);
    const [known, now] = [this.tokens.get(key), this.clock().getTime()];
    if (known && known.until > now) return known.token;
    const token = await this.newToken(repository, apiUrl);
    this.tokens.set(key, { token, until: now + TOKEN_KEPT_FOR });
    return token;
  }

  private async newToken({ github, secretId }: Repository, apiUrl: string): Promise<string> {
    const { SecretString = '' } = await this.secrets
      .send(new GetSecretValueCommand({ SecretId: secretId }))
      .catch((error: Error) => {
        const isRefusal = isAccessDenied(error) || error.name === 'ResourceNotFoundException';
        throw new HostError(`The repository's secret could not be read (${error.name})`, isRefusal);
      });
    const text = SecretString.trim();
    if (/^[\w.~+/=-]+$/.test(text)) return text;
    const app = jsonAs(appSchema, text);
    if (!app || !github)
      throw new HostError(
        "The repository's secret must be a token or, for GitHub, JSON with appId, installationId and privateKey",
        true,
      );
    const asApp = callsTo(apiUrl, () => Promise.resolve(gitHubHeaders(appJwt(app, this.clock()))), this.fetch);
    return installationToken(asApp, app, github);
  }
}
