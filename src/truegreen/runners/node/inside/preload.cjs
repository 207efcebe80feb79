// Loaded first by every Node process of a run. It finds out what the process is, and attaches the right part.
"use strict";
const { realpathSync } = require("fs");
const { nested, sendInstalled, sendLoaded, settings } = require("./channel.cjs");

const CHECKERS =
  /^(eslint|prettier|(semi|ts-)?standard|xo|biome|oxlint|oxfmt|dprint|jshint|tslint|tsd|flow-bin|svelte-check|knip|cspell)$/;

function mainFile() {
  try {
    return realpathSync(process.argv[1]);
  } catch {
    return process.argv[1] ?? "";
  }
}

/** No installer keeps a record of its files. */
function isGlobalPackageManager(main) {
  return /\/lib\/node_modules\/(npm|corepack|pnpm|yarn)\//.test(main);
}

/** Yarn puts a `node` of its own first on the PATH, ahead of the one that keeps the probe in. */
function stayFirstOnThePath() {
  const { prototype } = require("child_process").ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function (options) {
    options.envPairs = options.envPairs?.map((pair) => pair.replace(/^PATH=/, () => `PATH=${__dirname}/bin:`));
    return spawn.call(this, options);
  };
}

/** A wrapper, a linter or a coverage tool decides the command's status too, so its files are named as well. */
function nameInstalledFiles() {
  if (!settings.namesFiles) return;
  try {
    // Only V8 knows the ES modules, and it takes a while to ask. Node loads this part of itself for the first of them.
    const hasImported = process.moduleLoadList?.some((name) => name.endsWith("/esm/module_job")) ?? true;
    sendInstalled(hasImported ? require("./scripts.cjs").compiledFiles() : Object.keys(require.cache));
  } catch {
    // An error here would change the status of a process that has closed our channel.
  }
}

/** Whether it gives the tests nothing. Such a program would object to a probe or a fault, and takes time. */
function onlyChecks(main) {
  const program = /\/node_modules\/(?:@[^/]+\/)?([^/]+)\/(?!.*\/node_modules\/)/.exec(main)?.[1] ?? "";
  if (/^(typescript|vue-tsc|native-preview)$/.test(program)) return /--noEmit(?!\w| false)/i.test(process.argv.join(" "));
  return CHECKERS.test(program) && !process.argv.some((word) => /^(--(write|fix|stdin.*)|-w)$/.test(word));
}

/** Vitest has TypeScript keep its notes in Vitest's own package, which is only borrowed. */
function keepBuildNotesOutOfPackages() {
  const fs = require("fs");
  const { openSync } = fs;
  const isBorrowed = (file) => Object.values(settings.borrowed).some((folder) => file.startsWith(`${folder}/`));
  fs.openSync = (file, flags, ...rest) => {
    const isNotes = flags === "w" && String(file).endsWith(".tsbuildinfo") && isBorrowed(String(file));
    return openSync(isNotes ? `${__dirname}/build-notes` : file, flags, ...rest);
  };
}

function attach(main) {
  if (/\/node_modules\/(typescript|vue-tsc)\//.test(main)) keepBuildNotesOutOfPackages();
  if (settings.experiment && !nested && onlyChecks(main)) process.exit(0);
  const isOwn = !main.includes("/node_modules/") && settings.roots.some((root) => main.startsWith(root + "/"));
  if (isOwn) process.on("exit", () => sendLoaded(require("./scripts.cjs").compiledFiles()));
  else if (!isGlobalPackageManager(main)) process.on("exit", nameInstalledFiles);
  if (nested) return;
  if (/\/(yarn|pnpm)[^/]*$/.test(main)) stayFirstOnThePath();
  if (/\/vitest\/(vitest\.mjs|dist\/cli(-wrapper)?\.js)$/.test(main)) return require("./vitest_main.cjs").attach(main);
  if (process.execArgv.includes("--test")) return require("./node_main.cjs").attach();
  if (process.env.NODE_TEST_CONTEXT) return require("./node_file.cjs").attachToChild(main);
  if (isOwn) require("./node_file.cjs").attachToScript(main);
  require("./jest_main.cjs").attach();
  require("./mocha_main.cjs").attach();
}

if (settings.conversation) process.truegreenCalls = require("./calls.cjs");
if (settings.labels) require("./selection.cjs");
if (settings.attempts.length) require("./screening.cjs");
require("./reads.cjs").watch();
if (require("worker_threads").isMainThread) attach(mainFile());
else process.on("exit", nameInstalledFiles);
