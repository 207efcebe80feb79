// One process of node:test. The runner's tests are async resources, which is how the probe gets hold of them.
"use strict";
const { createHook } = require("async_hooks");
const { markDescendants, send, sendSupport, told } = require("./channel.cjs");
const selection = require("./selection.cjs");

class FileRun {
  pending = new Map(); // tests that were declared and have no outcome yet, each with its place in the file
  declared = 0;
  failed = false;
  error;
  ranOut = false; // the process ended for lack of work, not by a call of `process.exit`

  constructor(file) {
    this.file = file;
    markDescendants();
    send("start");
    sendSupport(preloadedFiles());
    process.on("uncaughtExceptionMonitor", (error) => (this.error ??= error));
    process.on("beforeExit", () => (this.ranOut = true));
    const { emit, reallyExit } = process;
    const run = this;
    // Not a listener: the tests may remove those, and a later one may still change the exit code.
    process.emit = function (event, ...details) {
      if (event === "unhandledRejection") run.error ??= details[0];
      const hadListeners = emit.call(this, event, ...details);
      if (event === "exit") run.end(Number(process.exitCode ?? details[0]));
      return hadListeners;
    };
    process.reallyExit = (code) => (this.end(code), reallyExit.call(process, code)); // an exit while exiting
  }

  fileOf(test) {
    return this.file || topOf(test).loc?.file || "";
  }

  declare(test) {
    if (test.reportedType !== "suite") this.pending.set(test, this.declared++);
  }

  note(outcome) {
    if (outcome !== "failed") return;
    this.failed = true;
    selection.noteFailure();
  }

  settle(test, outcome, error) {
    this.note(outcome);
    send("test", { file: this.fileOf(test), titles: titlesOf(test), index: this.pending.get(test), outcome, error });
    this.pending.delete(test);
  }

  settleFile(outcome, error, file = this.file) {
    this.note(outcome);
    send("test", { file, titles: [], outcome, error });
  }

  end(code) {
    if (this.ended) return;
    this.ended = true;
    const why = this.error === undefined ? `the process exited with status ${code}` : told(this.error);
    if (code && !this.failed) this.settleFile("failed", why);
    for (const test of [...this.pending.keys()]) {
      if (test.filtered || test.skipped) this.settle(test, "skipped");
      else this.settle(test, code ? "failed" : "not_run", why);
    }
    if (!code && !this.declared) {
      if (this.ranOut) send("script", { file: this.file });
      else this.settleFile("skipped", "the process exited before it declared a test");
    }
    send("finish");
  }
}

function preloadedFiles() {
  const options = [...process.execArgv, process.env.NODE_OPTIONS].join(" ");
  const named = options.matchAll(/(?:^| )(?:--import|--require|-r|--env-file|--test-global-setup)[= ](\S+)/g);
  return [...named].map((found) => require("path").resolve(found[1]));
}

function topOf(test) {
  return test.parent?.parent ? topOf(test.parent) : test;
}

function titlesOf(test) {
  return test.parent ? [...titlesOf(test.parent), test.name] : [];
}

function whenTestsBegin(begin) {
  const hook = createHook({
    init(_id, type, _trigger, root) {
      if (type !== "Test") return;
      hook.disable();
      begin(root);
    },
  });
  hook.enable();
}

function follow(root, run) {
  selection.labels?.update();
  require("./node_tests.cjs").follow(root, run, titlesOf);
}

/** A file that `node --test` started. */
function attachToChild(file) {
  if (!selection.wantsFile(file) || selection.hasStopped()) process.exit(0);
  const run = new FileRun(file);
  selection.labels?.loading();
  const watch = new (require("./forgery.cjs").Watch)(); // before the project's code can get at `assert`
  whenTestsBegin((root) => follow(root, Object.assign(run, { watch })));
}

/** Any other script of the project, which may turn out to declare tests. */
function attachToScript(file) {
  const watch = new (require("./forgery.cjs").Watch)();
  whenTestsBegin((root) => {
    // A script that calls `run()` makes its root there, and its children report for themselves.
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = 20;
    const startsOthers = file && /node:internal\/test_runner\/runner/.test(new Error().stack);
    Error.stackTraceLimit = limit;
    if (startsOthers) sendSupport(file);
    else follow(root, Object.assign(new FileRun(file), { watch }));
  });
}

module.exports = { attachToChild, attachToScript, preloadedFiles };
