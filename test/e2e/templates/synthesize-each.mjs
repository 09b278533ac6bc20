// Synthesizes many sets of settings in one process, since loading the CDK takes longer than a synth.
// It reads a JSON list of them, and writes each assembly to a folder that is named by its index.
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { App } from 'aws-cdk-lib';
import { Outrigger } from '../../../dist/cdk/outrigger.js';

for (const [index, settings] of (await json(process.stdin)).entries()) {
  const context = { '@aws-cdk/core:defaultCrossStackReferences': 'strong', 'aws:cdk:disable-asset-staging': true };
  const app = new App({
    outdir: join(process.argv[2], String(index)),
    context,
    treeMetadata: false,
    stackTraces: false,
  });
  new Outrigger(app, 'Outrigger', settings);
  app.synth();
}
