// Under Bun, give the probes' labels to the processes and threads that a test starts. They load this file in turn.
"use strict";
const labels = require("./labels.cjs");

process.env.BUN_OPTIONS = withPreload(process.env.BUN_OPTIONS);

function withPreload(options = "") {
  return options.includes(__dirname) ? options : `--preload=${__filename.replace(/[\s"'\\]/g, "\\$&")} ${options}`.trim();
}

function amended(options = {}) {
  const env = options.env ?? process.env;
  return { ...options, env: { ...env, ...labels.variables(env.NODE_OPTIONS), BUN_OPTIONS: withPreload(env.BUN_OPTIONS) } };
}

for (const name of ["spawn", "spawnSync"]) {
  const original = Bun[name];
  Bun[name] = (first, options) => (Array.isArray(first) ? original(first, amended(options)) : original(amended(first)));
}

for (const owner of [require("worker_threads"), globalThis]) {
  owner.Worker = new Proxy(owner.Worker, {
    construct(original, [source, options = {}], made) {
      const preload = [__filename, options.preload ?? []].flat();
      const sharesVariables = typeof options.env === "symbol";
      return Reflect.construct(original, [source, { ...(sharesVariables ? options : amended(options)), preload }], made);
    },
  });
}
