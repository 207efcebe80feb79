// Follow node:test's tests through the class that they share: choose among them, record them, add the canary.
"use strict";
const { send, told } = require("./channel.cjs");
const { NAME, sendCanary, sing } = require("./forgery.cjs");
const selection = require("./selection.cjs");

function follow(root, run, titlesOf) {
  const Test = root.constructor;
  const { addPendingSubtest, createSubtest, postRun, report, runHook, start } = Test.prototype;
  let canary;
  let ranOne = false;

  Object.assign(Test.prototype, {
    createSubtest(...given) {
      const test = createSubtest.apply(this, given);
      run.declare(test);
      if (test.reportedType !== "suite") choose(test, run.fileOf(test), titlesOf(test));
      return test;
    },
    start() {
      if (selection.order === "reversed" && this.reportedType === "suite") this.subtests.reverse();
      return start.call(this);
    },
    addPendingSubtest(deferred) {
      if (selection.order === "reversed" && this === root) this.pendingSubtests.unshift(deferred);
      else addPendingSubtest.call(this, deferred);
    },
    runHook(hook, given) {
      const isShared = selection.labels && !hook.endsWith("Each") && (this === root || this.reportedType === "suite");
      const key = {};
      if (isShared) selection.labels.begin(key);
      let done = given?.ctx?.name === NAME ? Promise.resolve() : runHook.call(this, hook, given);
      if (isShared) done = done.finally(() => selection.labels.end(key));
      if (this === root && hook === "after") done.catch((error) => run.settleFile("failed", told(error.cause ?? error)));
      return done;
    },
    postRun(...given) {
      selection.labels?.end(this);
      const isLast = this.parent === root && root.activeSubtests === 1 && !root.pendingSubtests.length;
      ranOne ||= run.pending.has(this) && !this.skipped && !this.filtered;
      if (isLast && ranOne && !canary && !run.ranOut) {
        canary = createSubtest.call(root, Test, NAME, {}, () => {}, {});
        release(canary, root.reporter);
      }
      return postRun.apply(this, given);
    },
    report() {
      run.watch.check();
      record(this, run);
      return report.call(this);
    },
  });
  interceptStarts(Test, run, titlesOf);
  run.watch.add("node:test", Test.prototype);
}

function interceptStarts(Test, run, titlesOf) {
  const original = Test.prototype.run;
  Test.prototype.run = function (...given) {
    if (run.pending.has(this) && !isSubtest(this) && selection.hasStopped()) {
      skip(this);
      run.settle(this, "deselected");
    }
    if (run.pending.has(this)) send("started", { file: run.fileOf(this), titles: titlesOf(this) });
    if (run.pending.has(this) && !isSubtest(this) && !this.skipped) selection.labels?.begin(this, run.fileOf(this), titlesOf(this));
    return original.apply(this, given);
  };
}

/** A subtest runs whenever its parent does, which may count on it. */
function isSubtest(test) {
  return test.parent.parent && test.parent.reportedType !== "suite";
}

function skip(test) {
  Object.assign(test, { skipped: true, fn() {}, expectedAssertions: undefined });
}

function choose(test, file, titles) {
  if (isSubtest(test)) return;
  const { fn } = test;
  if (!selection.wantsFile(file) || !selection.wantsTest(file, titles)) {
    skip(test);
  } else if (selection.order === "twice" && fn.length < 2) {
    test.fn = async function (context) {
      await fn.call(this, context);
      if (!test.plan) await fn.call(this, context);
    };
  }
}

function record(test, run) {
  const error = test.passed ? "" : told(causeOf(test));
  if (test.reportedType === "suite") {
    const isItsOwn = !test.passed && !test.isTodo && !["subtestsFailed", "cancelledByParent"].includes(test.error?.failureType);
    if (isItsOwn) run.settleFile("failed", error, run.fileOf(test));
    else if (test.skipped && !test.subtests.length) run.settle(test, "skipped", reasonOf(test));
  } else if (run.pending.has(test)) {
    run.settle(test, outcomeOf(test), error || reasonOf(test));
  }
}

function outcomeOf(test) {
  if (isTodo(test)) return !test.passed ? "xfailed" : hasABody(test) ? "xpassed" : "skipped";
  // A test may throw after `t.skip()`. Where the harness keeps `success`, as in Node 22, that counts as a skip.
  if (!test.passed) return test.skipped && "success" in test.root.harness && !isSubtest(test) ? "skipped" : "failed";
  return test.skipped ? "skipped" : test.expectFailure ? "xfailed" : "passed";
}

function hasABody({ fn, skipped }) {
  return !skipped && fn !== Function.prototype && fn.name !== "noop";
}

function isTodo(test) {
  return Boolean(test) && (test.isTodo || isTodo(test.parent));
}

function reasonOf(test) {
  return typeof test.message === "string" ? test.message : "";
}

function causeOf(test) {
  const kind = test.error?.failureType;
  const child = kind === "subtestsFailed" && test.subtests.find((subtest) => subtest.error);
  if (child) return causeOf(child);
  const error = kind === "cancelledByParent" && test.parent?.error ? test.parent.error : test.error;
  return error?.cause ?? error;
}

/** Run the canary whatever the filters say, and keep it out of the runner's own report and exit code. */
function release(canary, reporter) {
  for (const method of ["enqueue", "dequeue", "start", "complete"]) {
    const original = reporter[method];
    if (original) reporter[method] = (...given) => given.includes(NAME) || original.apply(reporter, given);
  }
  let sung = false;
  Object.assign(canary, {
    skipped: false,
    filtered: false,
    applyFilters() {},
    fn() {
      sung = true;
      sing();
    },
    report() {
      if (sung) sendCanary(canary.passed);
      canary.isTodo = true;
    },
  });
  canary.start();
}

module.exports = { follow };
