import { Command, Option } from 'commander';
import {
  DAYS_KEPT,
  hoursOf,
  LEAST_HOURS,
  recommend,
  spell,
  withSamples,
} from '../../functions/rightsizing/definition.js';
import { STDIN } from '../../shared/text-file.js';
import { render } from '../api/output.js';
import { outputOption } from '../arguments.js';
import { EXIT } from '../exit.js';
import { plain, table } from '../text.js';
import { DATE_ORDERS, type DateOrder } from './timestamps.js';
import { MAX_MIB, readUsage } from './usage-file.js';

export const recommendCommand = (): Command =>
  new Command('recommend')
    .description('advise on requests from usage in a file, with no deployment')
    .argument(
      '<file>',
      `a CSV with workload, timestamp, cpu and memory, of at most ${MAX_MIB} MiB; ${STDIN} is the standard input`,
    )
    .addOption(outputOption())
    .addOption(new Option('--dates <order>', 'for dates such as 01/02/2027').choices(DATE_ORDERS))
    .action(advise);

function advise(file: string, { output, dates }: { output?: 'json' | 'yaml'; dates?: DateOrder }): void {
  const items = [...readUsage(file, dates)]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([workload, samples]) => {
      const history = withSamples({}, samples);
      const advice = recommend(history);
      if (!advice) {
        console.error(
          `No advice for ${plain(workload)}: it has usage in ${hoursOf(history)} of the ${LEAST_HOURS} hours needed, within its last ${DAYS_KEPT} days. Give CPU and memory at least each hour.`,
        );
        return [];
      }
      const { cpu, memory, confidence } = advice;
      const why = `CPU is ${cpu.why}. Memory is ${memory.why}.`;
      return [{ workload, cpu: cpu.request / 1000, memory: memory.request, confidence, why }];
    });

  const rows = items.map(({ workload, cpu, memory, confidence, why }) => [
    workload,
    spell('cpu', cpu * 1000),
    spell('memory', memory),
    confidence,
    why,
  ]);
  console.log(render(items, () => table([['WORKLOAD', 'CPU', 'MEMORY', 'CONFIDENCE', 'WHY'], ...rows]), output));
  if (items.length === 0) process.exitCode = EXIT.unhealthy;
}
