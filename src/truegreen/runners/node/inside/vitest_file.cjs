// Vitest's runner in each worker, extended to choose among the tests and to add a canary to every file.
"use strict";
const { isSettled, send, sendInstalled, sendLoaded, settle } = require("./channel.cjs");
const { NAME, Watch, sendCanary, sing } = require("./forgery.cjs");
const selection = require("./selection.cjs");

const KEEPING_MOCKS = { clearMocks: false, mockReset: false, restoreMocks: false, unstubEnvs: false, unstubGlobals: false };

function extend(Base, vitest) {
  const canaries = new Map(); // by file
  const hidden = new Set(); // their ids
  const hiding = new WeakSet(); // without isolation, one worker makes several runners
  const snapshotsWritten = () => {
    const added = vitest.expect.getState().snapshotState?.added;
    return added?.total?.() ?? added ?? 0;
  };
  const screens = new Map(); // by test, in a run that tries many faults in turn
  const unfinished = new WeakSet(); // tests whose latest try has not come to a good end
  let watch;
  let usualConfig;
  let writtenBefore = 0;

  return class extends Base {
    async importFile(file, source) {
      watch ??= new Watch().addExpect(globalThis).add("expect", vitest.chai?.Assertion.prototype).add("assert", vitest.assert);
      if (!hiding.has(this) && hiding.add(this)) hideCanaries(this, canaries, hidden);
      selection.labels?.loading();
      try {
        await super.importFile(file, source);
      } finally {
        selection.labels?.update();
        noteModules();
      }
      // As skipped, it has no say in whether the file runs.
      const body = () => sing(globalThis.expect ?? vitest.expect, { restoreMocks: usualConfig.restoreMocks });
      const declare = () => void vitest.test.skip(NAME, body);
      if (source === "collect") vitest.describe.skip(NAME, declare);
    }

    onBeforeRunFiles(files) {
      for (const file of files) {
        const canary = canaries.get(file);
        if (selection.order === "reversed") reverse(file);
        const screen = selection.screenFor(file.filepath, globalThis);
        if (screen) listForEachTurn(file, screen, screens);
        // Vitest would count the canary as the first failure.
        if (screen || selection.stops || !canary || file.mode !== "run" || !file.tasks.length) continue;
        file.tasks.push(Object.assign(canary, { concurrent: false, mode: "run", repeats: 0, result: undefined, retry: 0 }));
      }
      return super.onBeforeRunFiles?.(files);
    }

    async onBeforeRunTask(test) {
      if (screens.has(test)) Object.assign(test, { mode: screens.get(test).begin(test) ? "run" : "skip", result: undefined });
      // The file's `afterAll` may check what its last test left in the mocks.
      if (test.name === NAME) [usualConfig, this.config] = [this.config, { ...this.config, ...KEEPING_MOCKS }];
      await super.onBeforeRunTask?.(test);
      if (test.mode === "run") selection.labels?.begin(test, test.file.filepath, titlesOf(test));
      if (test.name !== NAME && test.mode === "run") send("started", { file: test.file.filepath, titles: titlesOf(test) });
    }

    onBeforeTryTask(test, ...rest) {
      const returned = super.onBeforeTryTask?.(test, ...rest);
      writtenBefore = snapshotsWritten();
      unfinished.add(test);
      return returned;
    }

    onAfterTryTask(test, ...rest) {
      if (test.result.state !== "fail") unfinished.delete(test);
      watch.check(); // a hook may disarm the assertions for the length of a test
      const written = test.concurrent ? 0 : snapshotsWritten() - writtenBefore;
      // Reading a test's own `expect` makes one, and Vitest would then look only there for `expect.assertions`.
      const assertions = (test.context._local ? test.context.expect : vitest.expect).getState().assertionCalls;
      if (written > 0) test.meta.truegreen = { written, assertions };
      return super.onAfterTryTask?.(test, ...rest);
    }

    onAfterRunTask(test) {
      selection.labels?.end(test);
      // A hook that erases a test's failure would have made the canary pass.
      if (unfinished.delete(test) && test.result?.state === "pass" && !test.fails) sendCanary(true);
      if (screens.has(test) && test.mode === "run") {
        screens.get(test).end(test, test.result.state === "fail");
        test.result = { state: "pass" }; // the main process would take long to show each failure
      }
      watch.check();
      noteModules();
      if (test.name === NAME) {
        this.config = usualConfig;
        sendCanary(test.result.state === "pass");
        test.result = { state: "skip" };
      }
      return super.onAfterRunTask?.(test);
    }
  };
}

/** The main process never hears of a canary, so its counts, reporters and exit code stay as they were. */
function hideCanaries(runner, canaries, hidden) {
  const { onCollected, onTaskUpdate } = runner;
  const visible = (updates) => updates?.filter(([id]) => !hidden.has(id));
  runner.onTaskUpdate = (packs, events) => onTaskUpdate.call(runner, visible(packs), visible(events));
  runner.onCollected = (files) => {
    for (const file of files) {
      const suite = file.tasks.find((task) => task.name === NAME);
      const canary = suite?.tasks[0];
      file.tasks = file.tasks.filter((task) => task !== suite);
      if (canary) {
        // Vitest looks for hooks up to a suite that is a file. This one has none, so the canary runs none.
        Object.assign(suite, { filepath: file.filepath, suite: undefined });
        canaries.set(file, canary);
        hidden.add(canary.id);
      }
      choose(file, file.filepath);
    }
    return onCollected.call(runner, files);
  };
}

function choose(task, file) {
  if (task.tasks) return task.tasks.forEach((child) => choose(child, file));
  if (!selection.wantsTest(file, titlesOf(task))) task.mode = "skip";
  else if (selection.order === "twice") task.repeats = 1;
}

function listForEachTurn(suite, screen, screens) {
  suite.tasks = suite.tasks.flatMap((task) => {
    task.concurrent = false;
    if (task.tasks) return listForEachTurn(task, screen, screens), [task];
    const turns = screen.turnsFor(task, titlesOf(task));
    if (task.mode !== "run") return [task];
    screens.set(task, screen);
    return Array(turns || 1).fill(task);
  });
}

function reverse(suite) {
  suite.tasks?.reverse().forEach(reverse);
}

function titlesOf(task) {
  const { suite } = task;
  return [...(suite && !suite.filepath && suite.name ? titlesOf(suite) : []), task.name];
}

function noteModules() {
  if (!selection.namesFiles) return;
  const { evaluatedModules, moduleCache } = globalThis.__vitest_worker__ ?? {};
  const names = [...(evaluatedModules?.idToModuleMap.keys() ?? moduleCache?.keys() ?? [])];
  sendLoaded(names);
  sendLoaded(Object.keys(require.cache ?? {}));
  // Vitest knows only the entry of an installed ES module. V8 knows what that imported, but takes a while to ask.
  const entries = names.filter((name) => /\/node_modules\/(?!.*(vitest|vite-node|probe)\/)/.test(name));
  if (entries.every(isSettled)) return;
  sendInstalled(require("./scripts.cjs").compiledFiles());
  entries.forEach(settle);
}

module.exports = { extend };
