// Jest's main process. The probe amends the configuration once Jest has read it, whoever started Jest.
"use strict";
const Module = require("module");
const path = require("path");
const { markDescendants, send, sendSupport, settings } = require("./channel.cjs");
const selection = require("./selection.cjs");

function attach() {
  const load = Module._load;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (request !== "jest-config" || !loaded.readConfigs) return loaded;
    const readConfigs = (argv, ...others) => readAndAmend(loaded, argv, others);
    return new Proxy({}, { get: (_, key) => (key === "readConfigs" ? readConfigs : loaded[key]) });
  };
}

async function readAndAmend(jestConfig, argv, others) {
  const before = new Set(Object.keys(require.cache));
  const read = await jestConfig.readConfigs({ ...argv, watch: false, watchAll: false }, ...others);
  if (argv.showConfig || argv.listTests || argv.clearCache) return read;
  markDescendants();
  send("start");
  const reporter = require("./jest_reporter.cjs");
  process.on("exit", (code) => code || reporter.began || send("finish")); // no file to run, and that was allowed
  sendSupport(
    Object.keys(require.cache).filter((file) => !before.has(file)),
    typeof argv.config === "string" && path.resolve(argv.config),
    [read.globalConfig, ...read.configs].map(supportOf),
  );
  const configs = read.configs.map((config) => Object.freeze(amendProject(config, read.configs.length === 1)));
  return { ...read, configs, globalConfig: Object.freeze(amendRun(read.globalConfig)) };
}

function supportOf(config) {
  const single = ["globalSetup", "globalTeardown", "testEnvironment", "resolver", "snapshotResolver", "testSequencer"];
  const others = ["setupFiles", "setupFilesAfterEnv", "snapshotSerializers", "reporters", "transform", "runner"];
  return [...single, ...others, "testRunner", "testResultsProcessor", "filter"].map((key) => config[key]);
}

function amendRun(config) {
  const reporters = config.reporters?.length ? config.reporters : [["default", {}]];
  const amended = {
    ...config,
    bail: selection.stops ? 1 : 0, // Jest finishes the file that failed
    collectCoverage: config.collectCoverage && selection.wantsCoverage,
    onlyFailures: false, // it would go by another tree's run
    reporters: [[require.resolve("./jest_reporter.cjs"), {}], ...reporters],
    // A snapshot that is rewritten checks nothing. A test's second round has none to compare with.
    updateSnapshot: config.updateSnapshot === "all" || selection.order === "twice" ? "new" : config.updateSnapshot,
    watchman: false,
  };
  if (!selection.partial) return amended;
  return {
    ...amended,
    findRelatedTests: false,
    nonFlagArgs: selection.filesIn("/"),
    onlyChanged: false,
    passWithNoTests: true,
    runTestsByPath: true,
    ...(selection.laid && { shard: undefined, testNamePattern: undefined }),
  };
}

function amendProject(config, isTheOnlyOne) {
  const amended = {
    ...config,
    cacheDirectory: settings.cache,
    testRunner: require.resolve("./jest_file.cjs"),
    transform: selection.experiment ? config.transform.map(withoutTypeChecks) : config.transform,
    transformIgnorePatterns: config.transformIgnorePatterns.flatMap(alsoWhereBorrowed),
    truegreenTestRunner: config.testRunner,
  };
  if (!selection.laid || !isTheOnlyOne) return amended;
  const isOutside = (file) => !config.roots.some((root) => file.startsWith(root + "/"));
  const roots = [...config.roots, ...selection.filesIn(config.rootDir).filter(isOutside).map(path.dirname)];
  return { ...amended, roots, testMatch: [], testPathIgnorePatterns: [], testRegex: [] };
}

/** ts-jest otherwise reads the whole project for each edited file, which takes seconds. */
function withoutTypeChecks([pattern, transformer, options]) {
  const unchecked = { ...options, diagnostics: false, isolatedModules: true };
  return [pattern, transformer, transformer.includes("/ts-jest/") ? unchecked : options];
}

/** Jest goes by real paths, so `<rootDir>/node_modules` has to mean the borrowed folder too. */
function alsoWhereBorrowed(pattern) {
  const named = Object.entries(settings.borrowed).filter(([link]) => pattern.includes(link));
  const escaped = (text) => text.replace(/[^\w/]/g, "\\$&");
  return [pattern, ...named.map(([link, real]) => pattern.replace(link, () => escaped(real)))];
}

module.exports = { attach };
