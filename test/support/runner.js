import jestRunner from 'jest-runner';

const TestRunner = jestRunner.default ?? jestRunner;

const needsTheServer = ({ context }) => context.config.displayName?.name === 'integration';

/**
 * The integration files take turns at the one API server, since they share its policies, its CRDs and outrigger-system.
 * So they get one worker of their own, beside those of the other files.
 */
export default class Runner extends TestRunner {
  constructor(config, context) {
    super(config, context);
    this.integration = new TestRunner({ ...config, maxWorkers: 1 }, context);
  }

  on(event, listener) {
    const subscriptions = [super.on(event, listener), this.integration.on(event, listener)];
    return () => subscriptions.forEach((unsubscribe) => unsubscribe());
  }

  async runTests(tests, watcher, options) {
    if (options.serial) return super.runTests(tests, watcher, options);
    const [inTurn, others] = [tests.filter(needsTheServer), tests.filter((test) => !needsTheServer(test))];
    await Promise.all([
      inTurn.length > 0 && this.integration.runTests(inTurn, watcher, options),
      others.length > 0 && super.runTests(others, watcher, options),
    ]);
  }
}
