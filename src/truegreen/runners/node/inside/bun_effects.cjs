// What `call_effects.cjs` does, for Bun, which has neither Node's bindings nor its hooks for tasks.
// The ways out are wrapped once, before any module can take them, and the wrappers ask whether a call is being watched.
"use strict";
const fs = require("fs");
const { format, types } = require("util");

const READING = /^(access|close|createReadStream|exists|[fl]?stat|glob|opendir|read|realpath)/;
let seen;
let isBlocked;

function wrap(owner, names, during) {
  for (const name of names.filter((name) => typeof owner?.[name] === "function")) {
    const handle = (act, given) => (seen ? during(act, given) : act());
    const wrapper = new Proxy(owner[name], {
      apply: (original, self, given) => handle(() => Reflect.apply(original, self, given), given),
      construct: (original, given, made) => handle(() => Reflect.construct(original, given, made), given),
    });
    Reflect.set(owner, name, wrapper);
  }
}

function reachesOut(act) {
  seen.reachedOut = true;
  if (isBlocked) throw new Error("an invented call may not reach outside its process");
  return act();
}

function leavesATask(act) {
  seen.otherTasks++;
  return act();
}

function writing(owner) {
  return Object.keys(owner).filter((name) => /^[a-z]/.test(name) && !READING.test(name));
}

const { Database, Statement } = require("bun:sqlite");
wrap(fs, writing(fs), reachesOut);
wrap(fs.promises, writing(fs.promises), reachesOut);
wrap(Bun, ["$", "connect", "listen", "serve", "spawn", "spawnSync", "udpSocket", "write"], reachesOut);
wrap(Blob.prototype, ["delete", "unlink", "write", "writer"], reachesOut);
wrap(Database.prototype, ["exec", "prepare", "query", "run"], reachesOut);
wrap(Statement.prototype, ["all", "get", "run", "values"], reachesOut);
wrap(require("child_process"), ["exec", "execFile", "execFileSync", "execSync", "fork", "spawn", "spawnSync"], reachesOut);
wrap(require("net").Socket.prototype, ["connect", "_write", "_writev"], reachesOut);
wrap(globalThis, ["fetch", "WebSocket", "Worker"], reachesOut);
wrap(process, ["abort", "chdir", "dlopen", "exit", "kill"], reachesOut);
wrap(globalThis, ["queueMicrotask", "setImmediate", "setInterval", "setTimeout"], leavesATask);
wrap(process, ["nextTick"], leavesATask);
wrap(Promise.prototype, ["then"], leavesATask);
wrap(console, ["debug", "info", "log"], (_, given) => void (seen.printed += `${format(...given)}\n`));
wrap(process.stdout, ["write"], (_, [text]) => ((seen.printed += text), true));
wrap(console, ["error", "warn"], () => {});

function watch(action, blocks) {
  const own = { reachedOut: false, promises: 0, otherTasks: 0, printed: "" };
  const outer = [seen, isBlocked];
  [seen, isBlocked] = [own, blocks];
  try {
    own.value = action();
    own.promises = Number(types.isPromise(own.value));
  } catch (error) {
    Object.assign(own, { threw: true, error });
  } finally {
    [seen, isBlocked] = outer;
  }
  return own;
}

module.exports = { watch };
