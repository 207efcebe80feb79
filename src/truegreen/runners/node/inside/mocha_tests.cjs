// Follow one run of Mocha through its runner's events: choose among the tests, record them, and try the canary.
//
// Mocha says nothing of tests that `.only` or `--grep` leave out, or that it gives up after a hook has failed. So every
// declared test is noted first, and those that have no outcome at the end get one here.
"use strict";
const { send, sendLoaded, sendSupport, told } = require("./channel.cjs");
const { NAME, Watch, report, sendCanary, sing } = require("./forgery.cjs");
const selection = require("./selection.cjs");

const DECLARING = ["describe", "it", "test"];
const runs = new WeakMap(); // by root suite

/** Returns a watch on the classes that decide whether a test passes. */
function followRunners({ Runnable, Runner, Test }) {
  const { run } = Runner.prototype;
  Runner.prototype.run = function (...given) {
    runs.get(this.suite)?.follow(this);
    return run.apply(this, given);
  };
  return new Watch().add("Runner", Runner.prototype).add("Runnable", Runnable.prototype).add("Test", Test.prototype);
}

class MochaRun {
  declared = new Map(); // each test's place and body
  planned = new Set(); // those that Mocha means to run
  settled = new Set();
  failures = new Map(); // of tests that are not settled yet
  obstacles = new Map(); // for a suite, the failure after which Mocha gave it up
  unloaded = 0; // how many files did not load

  constructor(Mocha, mocha, watch) {
    Object.assign(this, { Mocha, mocha, watches: [watch], root: mocha.suite });
    runs.set(this.root, this);
    send("start");
    sendSupport(require("./node_file.cjs").preloadedFiles());
    // Some suites exit in their last hook, when every test has its outcome.
    this.atExit = () => this.end(this.planned.size > 0 && [...this.planned].every((test) => this.settled.has(test)));
    process.prependListener("exit", this.atExit);
    // Mocha defines its globals anew for each file.
    this.root.setMaxListeners(0);
    this.root.on("pre-require", () => (this.globals = new Watch().add("globalThis", globalThis, DECLARING)));
    this.root.on("post-require", () => this.globals.check());
  }

  useChai(chai) {
    this.chai = chai;
    if (chai) this.watches.push(new Watch().add("chai", chai.Assertion?.prototype).add("assert", chai.assert));
  }

  loads(file) {
    this.file = file;
    this.before = [this.root.tests.length, this.root.suites.length];
    selection.labels?.loading();
  }

  doesNotLoad(file, error) {
    const [tests, suites] = this.before;
    this.root.tests.splice(tests);
    // After an error inside `describe`, the interface would put all later suites into that one.
    if (this.root.suites.splice(suites).length) this.mocha.ui(this.mocha.options.ui);
    if (!selection.wantsFile(file)) return;
    this.unloaded++;
    this.failFile(file, told(error));
    if (!this.mocha.isWorker) return console.error(`\n${file} does not load:`, error);
    this.end(true);
    throw error;
  }

  follow(runner) {
    this.runner = runner;
    this.declareAll();
    this.root.prependListener("run", () => this.declareAll()); // with `--delay`, tests are declared until then
    runner.prependListener("start", () => this.plan());
    runner.on("suite", () => selection.labels?.end(this));
    runner.on("hook", (hook) => isForEach(hook) || selection.labels?.end(this));
    runner.on("test", (test) => this.begin(test));
    runner.prependListener("fail", (failed, error) => this.fail(failed, told(error)));
    runner.on("test end", (test) => this.conclude(test));
    runner.prependListener("end", () => this.end(true));
  }

  declareAll() {
    this.root.eachTest((test) => this.declare(test));
    if (!selection.laid) return;
    this.runner.grep(/.*/, false);
    for (const suite of suitesIn(this.root)) Object.assign(suite, { _onlySuites: [], _onlyTests: [] });
  }

  declare(test) {
    if (!this.declared.has(test)) this.declared.set(test, { index: this.declared.size, body: test.fn });
    return test;
  }

  plan() {
    const { _grep: pattern, _invert: inverts } = this.runner;
    const isWanted = (test) => selection.wantsFile(this.fileOf(test)) && selection.wantsTest(this.fileOf(test), titlesOf(test));
    const hasStopped = selection.hasStopped();
    for (const suite of suitesIn(this.root)) {
      suite.bail(false);
      suite.tests = suite.tests.filter((test) => !hasStopped && isWanted(test));
      if (selection.order === "twice") suite.tests = suite.tests.flatMap((test) => (test.isPending() ? [test] : [test, this.twin(test)]));
      if (selection.order === "reversed") suite.tests.reverse(), suite.suites.reverse();
      for (const test of suite.tests) if (test.fullTitle().search(pattern) >= 0 !== Boolean(inverts)) this.planned.add(test);
    }
  }

  twin(test) {
    return this.declare(Object.assign(test.clone(), { _retriedTest: undefined }));
  }

  /** Mocha retries a copy of the test. */
  original(test) {
    return test.currentRetry() && !this.declared.has(test) ? this.test : this.declare(test);
  }

  fileOf(runnable) {
    return runnable.file ?? runnable.parent?.file ?? this.file ?? "";
  }

  begin(test) {
    this.test = this.original(test);
    this.file = this.fileOf(test);
    send("started", { file: this.file, titles: titlesOf(test) });
    selection.labels?.begin(this, this.file, titlesOf(test));
  }

  fail(failed, error) {
    const test = failed.type === "test" && this.original(failed);
    if (test && !this.settled.has(test)) return void this.failures.set(test, this.failures.get(test) ?? error);
    // What remains is a hook, or an error that came after its test had passed.
    const suite = failed.type === "hook" ? failed.parent : this.root;
    if (!this.obstacles.has(suite)) this.obstacles.set(suite, error);
    const comesBefore = [...suite._beforeAll, ...suite._beforeEach].includes(failed);
    let waiting = 0;
    suite.eachTest((each) => (waiting += this.planned.has(each) && !this.settled.has(each) && !each.isPending()));
    if (!comesBefore || !waiting) this.failFile(this.fileOf(failed), error);
    this.stopIfAsked();
  }

  conclude(attempt) {
    const test = this.original(attempt);
    const { body } = this.declared.get(test);
    if (attempt.fn && attempt.fn !== body) report("Test.fn", attempt.fn);
    for (const watch of this.watches) watch.check();
    if (this.failures.has(test)) {
      this.settle(test, "failed", this.failures.get(test));
      this.stopIfAsked();
    } else if (attempt.state === "passed" && !this.mocha.options.dryRun) {
      this.settle(test, "passed", "", attempt.currentRetry());
    } else {
      this.settle(test, "skipped");
    }
  }

  stopIfAsked() {
    selection.noteFailure();
    if (selection.stops) this.runner.abort();
  }

  settle(test, outcome, error = "", retries = 0) {
    if (this.settled.has(test)) return;
    this.settled.add(test);
    const [file, { index }] = [this.fileOf(test), this.declared.get(test)];
    if (selection.wantsFile(file)) send("test", { file, titles: titlesOf(test), index, outcome, error, retries });
  }

  failFile(file, error) {
    send("test", { file, titles: [], outcome: "failed", error });
  }

  end(isWhole) {
    if (this.ended) return;
    this.ended = true;
    process.removeListener("exit", this.atExit);
    selection.labels?.end(this);
    for (const test of this.declared.keys()) {
      const error = this.failures.get(test) ?? nearest(this.obstacles, test.parent);
      if (!this.planned.has(test) || test.isPending()) this.settle(test, "skipped");
      else this.settle(test, error === undefined ? "not_run" : "failed", error);
    }
    if (selection.namesFiles) sendLoaded(require("./scripts.cjs").compiledFiles());
    if (!isWhole) return;
    this.tryTheCanary();
    if (!this.mocha.isWorker) process.once("uncaughtExceptionMonitor", (error) => this.failFile(this.file ?? "", told(error)));
    send("finish");
  }

  /** It has a runner of its own, so Mocha's reporters and exit code never hear of it. */
  tryTheCanary() {
    const { Context, Runner, Suite, Test } = this.Mocha;
    const [suite, canary] = [new Suite("", new Context()), new Test(NAME, () => sing(undefined, { others: falsehoodsOf(this.chai) }))];
    const runner = new Runner(suite.addTest(canary).timeout(0));
    let failed = false;
    runner.on("fail", () => (failed = true));
    canary.run((error) => {
      if (error) runner.fail(canary, error);
      sendCanary(!failed);
    });
  }
}

function falsehoodsOf(chai) {
  if (!chai) return [];
  const asserts = ["equal", "strictEqual", "deepEqual"].map((name) => () => chai.assert[name](1, 9000));
  return [...asserts, () => chai.expect(1).to.equal(9000), () => chai.expect([1]).to.deep.equal([9000])];
}

function isForEach(hook) {
  return [...hook.parent._beforeEach, ...hook.parent._afterEach].includes(hook);
}

function suitesIn(suite) {
  return [suite, ...suite.suites.flatMap(suitesIn)];
}

function nearest(bySuite, suite) {
  return suite && (bySuite.get(suite) ?? nearest(bySuite, suite.parent));
}

function titlesOf(node) {
  return node.parent ? [...titlesOf(node.parent), node.title] : [];
}

module.exports = { MochaRun, followRunners };
