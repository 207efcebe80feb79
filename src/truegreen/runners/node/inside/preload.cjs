// Loaded first by every Node process of a run. It finds out what the process is, and attaches the right part.
"use strict";
const { realpathSync } = require("fs");
const { nested, sendLoaded, settings } = require("./channel.cjs");

function mainFile() {
  try {
    return realpathSync(process.argv[1]);
  } catch {
    return process.argv[1] ?? "";
  }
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

function attach(main) {
  const isOwn = !main.includes("/node_modules/") && settings.roots.some((root) => main.startsWith(root + "/"));
  if (isOwn) process.on("exit", () => sendLoaded(require("./scripts.cjs").compiledFiles()));
  if (nested) return;
  if (/\/(yarn|pnpm)[^/]*$/.test(main)) stayFirstOnThePath();
  if (/\/vitest\/(vitest\.mjs|dist\/cli(-wrapper)?\.js)$/.test(main)) return require("./vitest_main.cjs").attach(main);
  if (process.execArgv.includes("--test")) return require("./node_main.cjs").attach();
  if (process.env.NODE_TEST_CONTEXT) return require("./node_file.cjs").attachToChild(main);
  if (isOwn) require("./node_file.cjs").attachToScript(main);
  require("./jest_main.cjs").attach();
}

require("./reads.cjs").watch();
if (require("worker_threads").isMainThread) attach(mainFile());
