// Stands around Jest's test framework for each file, outside the sandbox that the tests run in.
"use strict";
const { send, sendLoaded } = require("./channel.cjs");
const { NAME, Watch, sendCanary, sing } = require("./forgery.cjs");
const selection = require("./selection.cjs");

module.exports = async function runFile(globalConfig, config, environment, runtime, file, tell) {
  const framework = require(config.truegreenTestRunner);
  const run = new FileRun(file, environment.global, config);
  selection.labels?.defineIn(environment.global);
  selection.labels?.loading();
  const theirs = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    run[event.name]?.(event, state);
    return event.test?.name === NAME ? undefined : theirs?.(event, state);
  };
  before(runtime, "setGlobalsForRuntime", (globals) => (run.expect = globals.expect));
  // The sandbox gets every module from its transformer, also those that it leaves as they are.
  const loaded = [];
  const transformer = runtime._scriptTransformer ?? runtime.transformCache?.scriptTransformer;
  for (const method of ["transform", "transformAsync", "transformJson"]) before(transformer, method, (name) => loaded.push(name));
  const tellOfOthers = tell && ((kind, details) => details[1]?.title === NAME || tell(kind, details));
  try {
    return run.amend(await (framework.default ?? framework)(globalConfig, config, environment, runtime, file, tellOfOthers));
  } finally {
    sendLoaded(loaded);
  }
};

function before(owner, method, listener) {
  const original = owner?.[method];
  if (!original) return;
  owner[method] = function (...given) {
    listener(...given);
    return original.apply(this, given);
  };
}

/** Its methods with underscores are jest-circus's events. */
class FileRun {
  notes = new Map();

  constructor(file, global, { restoreMocks }) {
    Object.assign(this, { file, global, restoreMocks, screen: selection.screenFor(file, global) });
  }

  setup() {
    this.watch = new Watch().addExpect(this.global);
  }

  start_describe_definition() {
    selection.labels?.update();
  }

  run_start(_, state) {
    selection.labels?.update();
    this.root = state.rootDescribeBlock;
    const tests = testsIn(this.root);
    for (const test of tests) if (!selection.wantsTest(this.file, titlesOf(test))) test.mode = "skip";
    if (this.screen) return this.listForEachTurn(this.root);
    // Before Jest 30, these all start at once, and are only awaited in their turn.
    if (tests.some((test) => test.concurrent && test.mode !== "skip")) selection.labels?.begin(this);
    reorder(this.root, selection.order);
    if (tests.length) this.canary = this.canaryLike(tests[0], state);
  }

  listForEachTurn(block) {
    block.children = block.children.flatMap((child) => {
      if (child.children) return this.listForEachTurn(child), [child];
      const turns = this.screen.turnsFor(child, titlesOf(child));
      if (child.mode === "skip" || child.concurrent) return [];
      return Array.from({ length: turns }, () => ({ ...fresh(child), turnOf: child }));
    });
  }

  /** It gets no hooks, since they would clear mocks or change other things that `afterAll` checks. */
  canaryLike(test, state) {
    const parent = { ...this.root, hooks: [] };
    const fn = () => sing(this.global.expect ?? this.expect, { restoreMocks: this.restoreMocks });
    const mode = state.hasFocusedTests ? "only" : undefined;
    return { ...fresh(test), concurrent: false, failing: false, fn, mode, name: NAME, parent, status: "skip" };
  }

  test_start({ test }, state) {
    if (test.turnOf && !this.screen.begin(test.turnOf)) test.mode = "skip";
    selection.labels?.begin(test, this.file, titlesOf(test));
    this.running = test;
    this.pattern ??= state.testNamePattern;
    state.testNamePattern = test === this.canary ? null : this.pattern;
  }

  test_fn_start({ test }) {
    if (test === this.canary) return;
    // The canary joins only once a test runs. In a file of skipped tests, it would make `beforeAll` and `afterAll` run.
    if (this.canary && !this.root.children.includes(this.canary)) this.root.children.push(this.canary);
    this.watch.check(); // a hook may disarm the assertions for the length of a test
    this.snapshotsBefore = this.snapshotsWritten();
    send("started", { file: this.file, titles: titlesOf(test) });
  }

  test_fn_success({ test }) {
    const written = test.concurrent ? 0 : this.snapshotsWritten() - this.snapshotsBefore;
    if (written > 0) this.notes.set(test, { written, assertions: this.expect.getState().assertionCalls });
  }

  hook_start() {
    this.failedBeforeHook = this.running?.errors.length ? this.running : undefined;
  }

  /** A hook that erases a test's failure would have made the canary pass. */
  hook_success({ test }) {
    if (test && test === this.failedBeforeHook && !test.errors.length) sendCanary(true);
  }

  test_skip({ test }) {
    if (test.turnOf && test.mode !== "skip") this.screen.end(test.turnOf, false);
    selection.labels?.end(test);
  }

  test_todo({ test }) {
    selection.labels?.end(test);
  }

  test_done({ test }) {
    selection.labels?.end(test);
    if (test.turnOf) this.screen.end(test.turnOf, test.errors.splice(0).length > 0);
    this.watch.check();
  }

  run_finish() {
    this.root.children = this.root.children.filter((child) => child !== this.canary);
    if (selection.order === "reversed") reorder(this.root, "reversed"); // so that namesakes keep their numbers
    if (this.canary) this.root.children.push(this.canary);
  }

  snapshotsWritten() {
    return this.expect?.getState().snapshotState?.added ?? 0;
  }

  /** Add what the results do not say, and take the canary out of them. */
  amend(result) {
    if (!this.canary) return result;
    const tests = testsIn(this.root);
    result.testResults.forEach((seen, index) => {
      const test = tests[index];
      if (test?.name === seen.title) seen.truegreen = { failing: test.failing, ...this.notes.get(test) };
    });
    const status = result.testResults.find(({ title }) => title === NAME)?.status;
    if (!status) return result;
    if (status !== "pending") sendCanary(status === "passed");
    result.testResults = result.testResults.filter(({ title }) => title !== NAME);
    result[{ failed: "numFailingTests", passed: "numPassingTests" }[status] ?? "numPendingTests"]--;
    if (status === "failed") result.failureMessage = withoutTheCanary(result.failureMessage ?? "");
    return result;
  }
}

function withoutTheCanary(message) {
  const failures = message.split(/^(?=.{0,30}● )/m);
  return failures.filter((failure) => !failure.includes(NAME)).join("") || null;
}

function fresh(test) {
  return { ...test, errors: [], retryReasons: [], unhandledRejectionErrorByPromise: new Map() };
}

function testsIn(block) {
  return block.children.flatMap((child) => (child.children ? testsIn(child) : [child]));
}

function titlesOf(node) {
  return node.parent ? [...titlesOf(node.parent), node.name] : [];
}

function reorder(block, order) {
  for (const child of block.children) if (child.children) reorder(child, order);
  if (order === "reversed") block.children.reverse();
  if (order === "twice") block.children = block.children.flatMap((c) => (c.children || c.mode === "skip" ? [c] : [c, fresh(c)]));
}
