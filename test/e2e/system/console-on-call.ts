import { outputOf, outrigger } from '../../../sandbox/run.js';
import { MINUTE } from '../../../shared/time/duration.js';
import { Place } from '../../support/cluster.js';
import { eventually } from '../../support/eventually.js';
import { button, cliJson, confirm, inspect, page, sandbox, shop, shows, state, ui, visit } from './console-browser.js';

const advancing = (check) => eventually(() => sandbox.advance(MINUTE / 3).then(check));
const visitResource = (kind, name) => visit(`resource?cluster=sandbox&kind=${kind}&namespace=shop&name=${name}`);
const acknowledges = (text) => page.getByRole('status').getByText(text).waitFor();
const tile = (label) => page.locator('.tiles > div', { hasText: label }).locator('dd').innerText();
const cli = async (command) => outputOf(await outrigger(state, command.split(' ')));
const runOf = async (runbook) =>
  (await shop.list('RunbookRun')).find(({ metadata }) => metadata.name.startsWith(runbook));
const status = async () => JSON.parse((await outrigger(state, ['status', '-o', 'json'])).stdout);

/** Opens a command's dialog, and returns what it says. */
async function dialogOf(name) {
  await button(name).first().click();
  return page.getByRole('dialog').innerText();
}

const submit = (verb) => page.getByRole('dialog').getByRole('button', { name: verb }).click();

/** What an engineer on call must be able to trust. These continue the story of console.test.ts, and use its resources. */
export function onCallTests() {
  test('a rejected plan waits for nothing, and can be approved only knowingly', async () => {
    await visit('');
    expect(await page.getByRole('table', { name: 'Open plans' }).innerText()).not.toContain('shop/search');
    const { items } = await cliJson('plans');
    const rejected = items.find(({ name }) => name === 'search');
    expect((await status()).clusters[0].plans).toBe(items.length - 1);
    expect((await outrigger(state, ['approve', rejected.id])).stderr).toContain('--override');

    await visit('plans');
    await page.locator('section', { hasText: 'These wait for nothing' }).getByText('shop/search').waitFor();
    expect(await dialogOf('Approve anyway the plan of shop/search')).toContain('This overrides that rejection');
    await submit('Approve anyway');
    await acknowledges(/is approved until/);

    await visit(`plans?plan=${rejected.id}`);
    await advancing(async () => expect((await shop.get('Rightsizer', 'search')).status.plan.state).toBe('Succeeded'));
    await page.getByRole('article', { name: 'Outcome' }).getByText('Succeeded').waitFor();
    await inspect('outcome', ['light']);
  });

  test('a Runbook is run, and rejecting it halfway names the Job that then runs', async () => {
    await shop.kubectl('apply -f examples/migration.yaml');
    await shop.becomes('split-names', { status: 'True' }, 'Runbook');
    await visitResource('Runbook', 'split-names');
    expect(await dialogOf('Run shop/split-names')).toMatch(/add-columns.*copy.*approval.*read-new/s);
    await page.getByLabel('batch: Rows for each').fill('500');
    await inspect('run-dialog', ['light']);
    await submit('Run');
    await acknowledges(/The run is split-names-/);
    await advancing(async () => expect((await runOf('split-names')).status.plan.state).toBe('AwaitingApproval'));
    const { metadata, spec } = await runOf('split-names');
    expect(spec.parameters).toEqual({ batch: '500' });

    await visitResource('RunbookRun', metadata.name);
    expect(await dialogOf(`Reject the plan of shop/${metadata.name}`)).toMatch(/these steps undo.*drop-columns/);
    await submit('Reject');
    await advancing(async () => expect((await runOf('split-names')).status.phase).toBe('Undone'));
    expect(JSON.stringify(await shop.list('Job'))).toContain('drop-columns');
  });

  test('rejecting a promotion says that it aborts, and a release is promoted and the next aborted', async () => {
    const canary = async () => (await shop.get('Canary', 'checkout')).status;
    await visitResource('Canary', 'checkout');
    expect(await dialogOf('Reject the plan of shop/checkout')).toContain('The release is aborted');
    await page.keyboard.press('Escape');
    const { canary: promoted } = await canary();
    await confirm('Promote shop/checkout', 'Promote', 'It looks fine');
    await acknowledges(/will be promoted/);
    await advancing(async () => expect(await canary()).toMatchObject({ phase: 'Promoted', stable: promoted }));

    await shop.kubectl('set image deployment/checkout app=app:3 -n shop');
    await advancing(async () => expect((await canary()).phase).toBe('Progressing'));
    await visit('releases');
    expect(await dialogOf('Abort shop/checkout')).toContain(`goes back to ${promoted}`);
    await submit('Abort');
    await advancing(async () => expect(await canary()).toMatchObject({ phase: 'Aborted', stable: promoted }));
  });

  test('an alarm during a cooldown is an incident, and a run that was undone is not green', async () => {
    const steps = [{ scale: { targetRef: { kind: 'Deployment', name: 'web' }, replicas: 3 } }];
    await sandbox.setAlarm('shop-load', 'OK', 'sandbox/shop');
    await shop.create('Runbook', 'surge', { spec: { triggers: [{ alarm: 'shop-load' }], cooldown: '1h', steps } });
    await shop.becomes('surge', { status: 'True' }, 'Runbook');
    await sandbox.setAlarm('shop-load', 'ALARM');
    await advancing(async () => expect((await runOf('surge')).status.phase).toBe('Succeeded'));
    for (const value of ['OK', 'ALARM']) await sandbox.setAlarm('shop-load', value).then(() => sandbox.advance(MINUTE));
    await shop.becomes('surge', { reason: 'IncidentWaiting' }, 'Runbook');

    await visit('');
    expect(
      await page
        .getByRole('row', { name: /shop\/surge/ })
        .first()
        .innerText(),
    ).toMatch(/^Incident/);
    expect((await status()).clusters[0].problems).toContainEqual(
      expect.stringMatching(/incident is open.*shop\/surge/),
    );
    await visit('incidents');
    expect(await page.getByRole('table', { name: 'Unanswered' }).innerText()).toMatch(
      /shop\/surge.*Waiting.*shop-load/s,
    );
    await inspect('unanswered', ['light']);
    await sandbox.setAlarm('shop-load', 'OK');

    const { name } = (await runOf('surge')).metadata;
    await visitResource('RunbookRun', name);
    expect(await dialogOf(`Undo shop/${name}`)).toMatch(/take back.*Deployment web/s);
    await submit('Undo');
    await page.locator('.standing .badge', { hasText: 'Undone' }).waitFor();
    expect(await page.locator('main .badge.good').count()).toBe(0);
    await visit(`resources?search=${name}`);
    expect(await page.locator('tbody .badge').allInnerTexts()).toEqual(['Undone']);
  });

  test("a run's evidence is read, and the run is resolved", async () => {
    const { name } = (await runOf('web')).metadata;
    await visitResource('RunbookRun', name);
    await button('Show the saved logs').click();
    await page
      .getByRole('article', { name: 'Evidence of Deployment web' })
      .getByText('Pods', { exact: true })
      .waitFor();
    await inspect('evidence', ['light']);
    expect(await dialogOf(`Resolve shop/${name}`)).toContain('A rollback is kept');
    await submit('Resolve');
    await page.locator('.standing .badge', { hasText: 'Resolved' }).waitFor();
    expect((await shop.get('Deployment', 'web')).spec.template.spec.containers[0].image).not.toBe('app:crash');
  });

  test('a failing schedule has no green badge, and a failing certificate has a tile', async () => {
    const system = new Place(state, 'sandbox', 'outrigger-system');
    const spec = { schedule: '* * * * *', rpo: '6h', template: { includedNamespaces: ['misspelt'] } };
    await system.create('BackupSchedule', 'broken', { spec });
    await advancing(async () =>
      expect(await system.ready('broken', 'BackupSchedule')).toMatchObject({ reason: 'BackupFailed' }),
    );
    await system.patch('BackupSchedule', 'broken', { spec: { schedule: '0 0 1 1 *' } });
    await sandbox.settle();
    await visit('backups');
    const badges = page.getByRole('row', { name: /broken/ }).locator('.badge');
    expect([await badges.allInnerTexts(), await tile('Failing')]).toEqual([['Failing', 'At risk', 'None yet'], '1']);
    await system.delete('BackupSchedule', 'broken');
    system.connection.close();

    await shop.patch('Certificate', 'storefront', { spec: { issuerRef: { name: 'gone' } } });
    await shop.becomes('storefront', { status: 'False' });
    await visit('certificates');
    await eventually(async () =>
      expect([await tile('Issued, but failing'), await tile('Expired')]).toEqual(['1', '1']),
    );
  });

  test('backups and drills that were made by hand are shown with their schedule', async () => {
    await cli('backup create by-hand --from-schedule ledger -n shop');
    await cli('backup create --from-schedule ledger -n shop');
    // No sweep has run, and the schedule's next slot is years away.
    await eventually(async () =>
      expect((await shop.get('BackupSchedule', 'ledger')).status.lastGoodBackup).toBeDefined(),
    );
    await shop.create('Restore', 'tried', { spec: { scheduleName: 'ledger', drill: true } });
    await advancing(async () => expect((await shop.get('Restore', 'tried')).status.phase).toBe('Completed'));

    await visitResource('BackupSchedule', 'ledger');
    const namesIn = (name) => page.getByRole('table', { name }).getByRole('link').allInnerTexts();
    expect((await namesIn('Backups')).sort()).toEqual(['shop/by-hand', expect.stringMatching(/^shop\/ledger-\d+$/)]);
    expect(await namesIn('Drills')).toEqual(['shop/tried']);
    await inspect('schedule', ['light']);
    await visit('backups');
    expect(await page.getByRole('row', { name: /shop\/ledger/ }).innerText()).toMatch(/Working.*Met.*Passed/s);
  });

  test("a resource's pause is shown, does not promise more than it ends, and ends after the resource is gone", async () => {
    await shop.certificate('doomed');
    await shop.becomes('doomed');
    await cli('pause ocert/doomed -n shop');
    await cli('pause --cluster sandbox');
    await visit('resources?search=doomed');
    expect(await page.locator('tbody .badge').allInnerTexts()).toEqual(['Ready', 'Paused']);
    await shop.delete('Certificate', 'doomed');
    await advancing(async () => expect((await outrigger(state, ['get', 'ocert/doomed'])).code).not.toBe(0));

    await visit('');
    const text = await dialogOf('Resume Certificate shop/doomed');
    expect(text).toContain('its plans do not go on, because cluster sandbox is also paused');
    await submit('Resume');
    await acknowledges(/is resumed.*still paused/);
    expect((await status()).pauses).toEqual([expect.not.objectContaining({ object: expect.anything() })]);
    await cli('resume --cluster sandbox');
  });

  test('a request that hangs shows as not live, and is asked again', async () => {
    await page.clock.install();
    await visit('certificates');
    let requests = 0;
    await page.route('**/api/resources', () => void requests++);
    await page.clock.runFor(5000);
    await eventually(() => expect(requests).toBeGreaterThan(0));
    await page.clock.runFor(9000);
    await page.locator('.pulse.bad', { hasText: 'Not live' }).waitFor();
    await shows(/has not answered yet.*What is shown is from before/);

    await page.route('**/api/resources', (route) => route.continue());
    await page.clock.runFor(17_000);
    await page.locator('.pulse.good').waitFor();
  });

  test('at the width of a phone, each cell shows its heading', async () => {
    await page.setViewportSize({ width: 390, height: 800 });
    await page.goto(`${ui.origin}/#/backups`);
    await shows('shop/hourly');
    const headings = await page.getByRole('columnheader').allTextContents();
    const shown = await page.evaluate(
      `[...document.querySelector('tbody tr').children].map((cell) => getComputedStyle(cell, '::before').content)`,
    );
    expect([headings.length, shown]).toEqual([9, headings.map((heading) => expect.stringContaining(`"${heading}"`))]);
    await inspect('narrow-backups', ['light']);
  });
}
