// Any process that loads Mocha: its command, a worker of `--parallel`, or a script that uses it as a library.
// This part loads the files of tests. `mocha_tests.cjs` follows the tests.
"use strict";
const { existsSync } = require("fs");
const Module = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const { isProjectFile, markDescendants, send, sendSupport, told } = require("./channel.cjs");
const selection = require("./selection.cjs");

const LINGER_MILLISECONDS = 1000;
const [{ exit }, { setTimeout }] = [process, globalThis]; // tests may replace them
const amended = new WeakSet();

function attach() {
  const load = Module._load;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    const amend = /mocha|run-helpers/.test(request) && (isMocha(loaded) ? amendMocha : isItsCommand(loaded) && amendCommand);
    if (amend && !amended.has(loaded) && amended.add(loaded)) amend(loaded);
    return loaded;
  };
}

function isMocha(loaded) {
  return typeof loaded === "function" && Boolean(loaded.prototype?.loadFiles && loaded.Runner);
}

function isItsCommand(loaded) {
  return Object.hasOwn(Object(loaded), "runMocha") && Object.hasOwn(loaded, "handleRequires");
}

/** The path of a module that an option names, as Mocha would find it. */
function located(name) {
  try {
    const isAFile = existsSync(name) || existsSync(`${name}.js`);
    return Module.createRequire(`${process.cwd()}/`).resolve(isAFile ? path.resolve(name) : name);
  } catch {
    return undefined;
  }
}

function amendCommand(helpers) {
  const { handleRequires, runMocha } = helpers;
  const named = process.argv.join("\0").matchAll(/\0--(?:config|opts)[=\0]([^\0]+)/g);
  sendSupport([...named].map((found) => path.resolve(found[1])));
  helpers.handleRequires = function (names = [], ...rest) {
    const files = names.map(located);
    sendSupport(files);
    const done = handleRequires.call(this, names, ...rest);
    return !done?.catch ? done : done.catch((error) => (blameSetUp(files, error), Promise.reject(error)));
  };
  helpers.runMocha = function (mocha, options) {
    sendSupport([options.file ?? [], options.reporter, options.ui].flat().map(located));
    const { run } = mocha;
    mocha.run = (done) => run.call(mocha, (failures) => (done?.(failures), leaveSoon(failures)));
    const spec = [...(options.spec ?? []), ...laidFiles()];
    return runMocha.call(this, mocha, { ...options, spec, watch: false });
  };
}

/** A test that fails, or one that was left out, may never close its server, and Mocha would wait for that for ever. */
function leaveSoon(failures) {
  if (failures || selection.partial) setTimeout(() => exit.call(process), LINGER_MILLISECONDS).unref();
}

/** A set-up file that does not load keeps every test from running, and may well have been broken by the product. */
function blameSetUp(files, error) {
  const own = files.filter(isProjectFile);
  if (!own.length) return;
  send("start");
  send("test", { file: own.find((file) => !require.cache[file]) ?? own[0], titles: [], outcome: "failed", error: told(error) });
  send("finish");
}

function laidFiles() {
  return selection.laid ? selection.filesIn(process.cwd()) : [];
}

function amendMocha(Mocha) {
  const { MochaRun, followRunners } = require("./mocha_tests.cjs");
  const { loadFiles, loadFilesAsync, run } = Mocha.prototype;
  const watch = followRunners(Mocha);
  let current;

  /** Nothing for a Mocha that a test makes, which is part of that test. */
  function runOf(mocha) {
    if (!current || current.ended) {
      markDescendants();
      current = new MochaRun(Mocha, mocha, watch);
      mocha.files = [...new Set([...mocha.files, ...(mocha.isWorker ? [] : laidFiles())])];
    }
    return current.mocha === mocha && !current.isLoading ? current : undefined;
  }

  // Mocha gives up at the first file that does not load, so it gets them one by one. Files that were not chosen are
  // loaded too: any of them may set a global, or add a hook for all tests.
  Mocha.prototype.loadFiles = function (done) {
    const own = runOf(this);
    if (!own) return loadFiles.call(this, done);
    for (const file of eachAlone(this, own)) {
      try {
        loadFiles.call(this);
      } catch (error) {
        own.doesNotLoad(file, error);
      }
    }
    done?.();
  };

  if (loadFilesAsync) {
    Mocha.prototype.loadFilesAsync = async function (...given) {
      const own = runOf(this);
      if (!own) return loadFilesAsync.apply(this, given);
      own.useChai(await chai());
      for (const file of eachAlone(this, own)) await loadFilesAsync.apply(this, given).catch((error) => own.doesNotLoad(file, error));
    };
  }

  Mocha.prototype.run = function (done) {
    if (this.options.parallel && this._runnerClass && this._runnerClass !== Mocha.Runner) return runInWorkers(this, run, done);
    const own = runOf(this);
    if (!own || this.isWorker) return run.call(this, done);
    return run.call(this, (failures) => done?.(failures + own.unloaded));
  };
}

function* eachAlone(mocha, run) {
  const { files } = mocha;
  run.isLoading = true;
  try {
    for (const file of files) {
      mocha.files = [file];
      run.loads(path.resolve(file));
      yield path.resolve(file);
    }
  } finally {
    mocha.files = files;
    run.isLoading = false;
    selection.labels?.update();
  }
}

/** The workers report for themselves. Their files cannot count on each other, so only the chosen ones are run. */
function runInWorkers(mocha, run, done) {
  mocha.files = [...new Set([...mocha.files, ...laidFiles()])].filter((file) => selection.wantsFile(path.resolve(file)));
  send("start");
  return run.call(mocha, (failures) => (send("finish"), done?.(failures)));
}

/** The project's own, if it has one. */
async function chai() {
  const file = located("chai");
  const loaded = file && (await import(pathToFileURL(file)).catch(() => undefined));
  return loaded?.Assertion ? loaded : loaded?.default;
}

module.exports = { attach };
