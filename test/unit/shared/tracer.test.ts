import { createSocket } from 'node:dgram';
import { on, once } from 'node:events';
import { Tracer } from '../../../shared/lambda/tracer.js';

const [ROOT, PARENT] = ['1-6773f1a0-0123456789abcdef01234567', '53995c3f42cd8ad8'];
const traced = (sampled) => {
  process.env._X_AMZN_TRACE_ID = `Root=${ROOT};Parent=${PARENT};Sampled=${sampled};Lineage=1:a87bd80c:0`;
};

let daemon, datagrams, tracer;
const nextLines = async () => String((await datagrams.next()).value[0]).split('\n');
const nextSpan = async () => JSON.parse((await nextLines())[1]);

beforeEach(async () => {
  daemon = createSocket('udp4');
  await once(daemon.bind(0, '127.0.0.1'), 'listening');
  datagrams = on(daemon, 'message');
  tracer = new Tracer(`127.0.0.1:${daemon.address().port}`);
  traced(1);
});
afterEach(() => {
  daemon.close();
  delete process.env._X_AMZN_TRACE_ID;
});

test("a span goes to the daemon as a subsegment of Lambda's own, timed in seconds", async () => {
  const before = Date.now() / 1000;
  expect(await tracer.span('observe', { cluster: 'prod', object: undefined }, async () => 7)).toBe(7);
  await tracer.flush();

  const [header, span] = (await nextLines()).map((line) => JSON.parse(line));
  expect(header).toEqual({ format: 'json', version: 1 });
  expect(span).toEqual({
    type: 'subsegment',
    trace_id: ROOT,
    parent_id: PARENT,
    id: expect.stringMatching(/^[0-9a-f]{16}$/),
    name: 'observe',
    annotations: { cluster: 'prod' },
    fault: false,
    start_time: expect.any(Number),
    end_time: expect.any(Number),
  });
  const times = [before, span.start_time, span.end_time, Date.now() / 1000];
  expect(times).toEqual(times.toSorted((a, b) => a - b));
});

test('work that fails is marked, and its error is thrown but not sent', async () => {
  const work = () => Promise.reject(new Error('a-password'));
  await expect(tracer.span('issue', {}, work)).rejects.toThrow('a-password');
  const span = await nextSpan();
  expect(span.fault).toBe(true);
  expect(JSON.stringify(span)).not.toContain('a-password');
});

test('only a sampled invocation is traced', async () => {
  traced(0);
  await tracer.span('unsampled', {}, async () => {});
  delete process.env._X_AMZN_TRACE_ID;
  await tracer.span('untraced', {}, async () => {});
  traced(1);
  await tracer.span('sampled', {}, async () => {});
  expect((await nextSpan()).name).toBe('sampled');
});

test('a span that cannot be sent fails no work, and holds up neither the flush nor the next span', async () => {
  expect(await tracer.span('too long', { text: 'x'.repeat(70_000) }, async () => 'done')).toBe('done');
  await tracer.flush();
  await tracer.span('next', {}, async () => {});
  expect((await nextSpan()).name).toBe('next');
});

test.each([undefined, 'nonsense', '127.0.0.1:99999'])('the work is done when the address is %s', async (address) => {
  const lost = new Tracer(address);
  expect(await lost.span('observe', {}, async () => 'done')).toBe('done');
  await lost.flush();
});
