import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { clientOf } from '../../../sandbox/client.js';
import { variablesFor } from '../../../sandbox/environment.js';
import { outputOf, outrigger } from '../../../sandbox/run.js';
import { MINUTE } from '../../../shared/time/duration.js';
import { Place } from '../../support/cluster.js';
import { eventually } from '../../support/eventually.js';
import { ownSandbox } from '../own-sandbox.js';
import { prepareNamespaces } from './namespaces.js';

// Importing this starts a sandbox, a console and Chromium, and gives each test a new page.

const own = ownSandbox('console', {
  hub: 'sandbox',
  clusters: [{ name: 'sandbox', labels: { tier: 'staging' } }, 'sandbox-2'],
});
export let state, sandbox, shop, ui, page;
let browser, errors;

export async function startConsole(access) {
  const administrator = access ? await sandbox.keysToApi(access) : state.administrator;
  const env = variablesFor({ ...state, administrator });
  const child = spawn(process.execPath, ['dist/cli/main.js', 'ui', '--port', '0'], { env });
  const link = String((await once(child.stdout, 'data'))[0]).trim();
  return { child, link, origin: new URL(link).origin };
}

async function open(link) {
  page = await (await browser.newContext({ viewport: { width: 1360, height: 900 }, timezoneId: 'UTC' })).newPage();
  page.on('pageerror', (error) => errors.push(error.message));
  await page.goto(link);
}

export async function visit(view) {
  await page.goto(`${ui.origin}/#/${view}`);
  await page.reload();
  await page.locator('.pulse.good').waitFor();
  await eventually(async () => expect(await page.locator('.loading').count()).toBe(0));
}

export async function inspect(name, themes = ['light', 'dark']) {
  await page.evaluate(axe.source);
  for (const colorScheme of themes) {
    await page.emulateMedia({ colorScheme });
    const { violations, passes } = await page.evaluate('axe.run()');
    const found = violations.map(({ id, nodes }) => `${name}, ${colorScheme}: ${id}: ${nodes[0].html}`);
    expect([found, passes.length > 0]).toEqual([[], true]);
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`) });
  }
  await page.emulateMedia({ colorScheme: 'light' });
  expect(await page.evaluate('document.documentElement.scrollWidth - innerWidth')).toBeLessThanOrEqual(0);
}

export const cliJson = async (command) => JSON.parse(outputOf(await outrigger(state, `${command} -o json`.split(' '))));
export const button = (name) => page.getByRole('button', { name, exact: true });
export const shows = (text) => page.getByText(text).first().waitFor();

export async function confirm(name, verb, reason) {
  await button(name).first().click();
  await page.getByLabel('Reason').fill(reason);
  await page.getByRole('dialog').getByRole('button', { name: verb }).click();
}

beforeAll(async () => {
  prepareNamespaces();
  state = await own.start();
  sandbox = clientOf(state);
  shop = await Place.create(state, 'sandbox', 'shop');
  await sandbox.advance(MINUTE);
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  browser = await chromium.launch({ executablePath, args: ['--disable-gpu'] });
  ui = await startConsole();
});

beforeEach(async () => {
  errors = [];
  await open(ui.link);
});

afterEach(async () => {
  await page.context().close();
  expect(errors).toEqual([]);
});

afterAll(async () => {
  await browser?.close();
  ui?.child.kill();
  shop?.connection.close();
  await own.stop();
});
