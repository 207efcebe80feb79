// Vitest's main process. The probe goes in as a reporter, and from there amends the configuration.
"use strict";
const { existsSync, readFileSync, writeFileSync } = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const { markDescendants, send, sendSupport, settings, told } = require("./channel.cjs");
const selection = require("./selection.cjs");

const WATCHING = /^(-w|--(watch|run|ui|open|standalone)(=.*)?)$/;
const COVERAGE = /^--(no-)?coverage(\.enabled)?(=.*)?$/;
const BUILT_IN_REPORTER = /^(agent|basic|blob|default|dot|github-actions|hanging-process|html|json|junit|minimal|tap|tap-flat|tree|verbose)$/;
let installation;
let displacesReporters; // any `--reporter` takes the place of those in the configuration

function attach(main) {
  const given = process.argv.slice(2);
  if (["bench", "list", "init"].includes(given[0]) || given.some((word) => /^(-[vh]|--version|--help)$/.test(word))) return;
  installation = main.slice(0, main.lastIndexOf("/vitest/") + "/vitest".length);
  markDescendants();
  send("start");
  const end = given.includes("--") ? given.indexOf("--") : given.length;
  const isDropped = (option) => WATCHING.test(option) || (!selection.wantsCoverage && COVERAGE.test(option));
  const options = given.slice(0, end).filter((word, at) => !isDropped(/^(true|false)$/.test(word) ? given[at - 1] : word));
  if (!selection.wantsCoverage) options.push("--coverage.enabled=false");
  if (["watch", "dev"].includes(options[0])) options[0] = "run";
  displacesReporters = !options.some((word) => /^--reporters?(=|$)/.test(word));
  if (displacesReporters) options.push("--reporter=default");
  const reporter = entry("reporter", `export default require(${quoted(__filename)}).Reporter;`);
  process.argv.splice(2, end, ...options, "--run", `--reporter=${reporter}`);
}

const quoted = JSON.stringify;

/** A module for Vitest to import. */
function entry(name, text) {
  const file = path.join(__dirname, `${name}-${process.pid}.mjs`);
  writeFileSync(file, `import { createRequire } from "node:module";\nconst require = createRequire(${quoted(file)});\n${text}\n`);
  return file;
}

function runnerEntry() {
  const url = (name) => quoted(pathToFileURL(path.join(installation, "dist", name)).href);
  const isApart = existsSync(path.join(installation, "dist/runners.js"));
  return entry(
    "runner",
    `import * as vitest from ${url("index.js")};
     const Base = vitest.TestRunner ?? ${isApart ? `(await import(${url("runners.js")})).VitestTestRunner` : "null"};
     export default require(${quoted(require.resolve("./vitest_file.cjs"))}).extend(Base, vitest);`,
  );
}

class Reporter {
  onInit(vitest) {
    this.vitest = vitest;
    const runner = runnerEntry();
    for (const config of new Set([vitest.config, ...vitest.projects.map((project) => project.config)])) amend(config);
    for (const project of vitest.projects) {
      const { config } = project;
      const vite = (project.vite ?? project.server).config;
      sendSupport(config.setupFiles, config.globalSetup, config.snapshotSerializers, config.runner, config.environment);
      if (!/^vite\.config\./.test(path.basename(vite.configFile ?? ""))) sendSupport(vite.configFile);
      vite.server.fs.allow.push(__dirname, ...Object.values(settings.borrowed));
      if (!config.runner && !config.browser?.enabled) config.runner = runner;
      if (selection.partial) narrow(project, vitest.projects.length === 1);
    }
    if (displacesReporters && !selection.partial && !selection.experiment) return restoreReporters(vitest);
  }

  onPathsCollected(files) {
    this.expectsFiles ||= files?.length > 0;
  }

  onTestRunStart(files) {
    this.onPathsCollected(files);
  }

  onFinished() {
    this.onTestRunEnd();
  }

  onTestRunEnd() {
    if (this.ended) return;
    this.ended = true;
    const { config, state } = this.vitest;
    const files = state.getFiles();
    files.forEach(sendFile);
    for (const error of config.dangerouslyIgnoreUnhandledErrors ? [] : state.getUnhandledErrors()) {
      const file = error?.VITEST_TEST_PATH ?? files[0]?.filepath;
      if (file) send("test", { file, titles: [], outcome: "failed", error: `${error?.type ?? "Unhandled"}: ${told(error)}` });
    }
    if (files.length || !this.expectsFiles) send("finish"); // or else the global set-up failed
  }
}

/** A project's own reporter may decide the exit code. Vitest's built-in ones only write. */
async function restoreReporters(vitest) {
  const load = (name) => (vitest.import ? vitest.import(name) : vitest.runner.executeId(name));
  for (const configured of [(await testOptionsOf(vitest))?.reporters ?? []].flat()) {
    const [named, options = {}] = [configured].flat();
    if (typeof named === "string" && BUILT_IN_REPORTER.test(named)) continue;
    const reporter = typeof named === "string" ? new (await load(named)).default(options) : named;
    if (typeof named === "string" && named.startsWith(".")) sendSupport(path.resolve(vitest.config.root, named));
    vitest.reporters.push(reporter);
    await reporter.onInit?.(vitest);
  }
}

/** As the project wrote them. Vitest 5 overwrites them with those that it resolved, so there the file is read again. */
async function testOptionsOf(vitest) {
  const { configFile, configFileDependencies, mode, root, test } = (vitest.vite ?? vitest.server).config;
  if (![test?.reporters].flat(2).some((named) => typeof named === "string" && named.startsWith(__dirname))) return test;
  if (!configFileDependencies.some((file) => existsSync(file) && readFileSync(file, "utf8").includes("reporters"))) return undefined;
  const vite = await import(pathToFileURL(require.resolve("vite", { paths: [installation] })).href);
  const { configLoader } = vitest.config.cliOptions ?? {};
  return (await vite.loadConfigFromFile({ command: "serve", mode }, configFile, root, "silent", undefined, configLoader))?.config.test;
}

function amend(config) {
  config.bail = selection.stops ? 1 : 0;
  // A snapshot that is rewritten checks nothing.
  if (config.snapshotOptions?.updateSnapshot === "all") config.snapshotOptions.updateSnapshot = "new";
  if (selection.partial) config.passWithNoTests = true;
  if (selection.laid) config.testNamePattern = undefined;
}

function narrow(project, isTheOnlyOne) {
  const glob = project.globTestFiles.bind(project);
  const wanted = (files) => files.filter(selection.wantsFile);
  project.globTestFiles = async (filters) => {
    const found = await glob(selection.laid ? [] : filters);
    const usual = Array.isArray(found) ? found : found.testFiles;
    const testFiles = selection.laid && isTheOnlyOne ? selection.filesIn(project.config.root) : wanted(usual);
    return Array.isArray(found) ? testFiles : { testFiles, typecheckTestFiles: wanted(found.typecheckTestFiles) };
  };
}

function sendFile(file) {
  const place = { file: file.filepath, project: String(file.projectName ?? "") };
  let index = 0;
  const visit = (task, titles, inherited) => {
    const error = (task.result?.errors ?? []).map(told).join("\n\n");
    if (task.tasks) {
      if (error && task.result.state === "fail") send("test", { ...place, titles: [], outcome: "failed", error });
      const isIdle = inherited || Boolean(error) || ["skip", "todo"].includes(task.mode);
      return task.tasks.forEach((child) => visit(child, [...titles, child.name], isIdle));
    }
    const outcome = outcomeOf(task, inherited);
    const details = { error: error || task.result?.note || "", retries: task.result?.retryCount ?? 0, ...task.meta?.truegreen };
    send("test", { ...place, index: index++, titles, outcome, ...details });
  };
  visit(file, [], false);
  if (!file.tasks.length && file.mode === "queued" && !file.result?.errors) send("test", { ...place, titles: [], outcome: "not_run" });
}

function outcomeOf({ fails, mode, result }, isInAnIdleSuite) {
  if (result?.state === "fail") return "failed";
  if (result?.state === "pass") return fails ? "xfailed" : "passed";
  return isInAnIdleSuite || [mode, result?.state].some((state) => state === "skip" || state === "todo") ? "skipped" : "not_run";
}

module.exports = { Reporter, attach };
