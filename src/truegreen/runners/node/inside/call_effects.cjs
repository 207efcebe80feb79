// See whether a piece of synchronous code reaches outside the process, or keep it from doing so.
// Files and processes are caught in Node's own bindings, since a module may have taken `writeFileSync` long before.
"use strict";
const { createHook } = require("async_hooks");
const { constants } = require("fs");

const READING = /^(access|close|exists|fstat|getFormat|getValidated|internalModule|legacyMain|lstat|read|realpath|stat)/;
const WRITING = constants.O_WRONLY | constants.O_RDWR | constants.O_CREAT;
const always = () => true;

function binding(name) {
  const { noDeprecation } = process;
  try {
    Reflect.set(process, "noDeprecation", true);
    return process.binding(name);
  } finally {
    Reflect.set(process, "noDeprecation", noDeprecation);
  }
}

let ways;

/** Each is an object, the name of its method, and a test of the arguments. */
function waysOut() {
  const [files, net] = [binding("fs"), require("net")];
  const methods = Object.keys(files).filter((name) => typeof files[name] === "function" && /^[a-z]/.test(name));
  const all = (owner, ...names) => names.map((name) => [owner, name, always]);
  return [
    ...all(files, ...methods.filter((name) => !READING.test(name) && name !== "open")),
    [files, "open", (_, flags) => flags & WRITING],
    ...all(binding("spawn_sync"), "spawn"),
    ...all(require("child_process").ChildProcess.prototype, "spawn", "kill"),
    ...all(net.Socket.prototype, "connect", "_write", "_writev"),
    ...all(net.Server.prototype, "listen"),
    ...all(require("dgram").Socket.prototype, "bind", "send"),
    ...all(require("worker_threads").Worker.prototype, "postMessage"),
    ...all(process, "exit", "abort", "_kill", "chdir", "dlopen"),
  ];
}

/** Runs `action`, and says what it did. Whatever it left to do later is counted, since that cannot be watched. */
function watch(action, blocks) {
  const seen = { reachedOut: false, promises: 0, otherTasks: 0, printed: "" };
  const undo = [];
  const replace = (owner, name, method) => {
    const [original, wasOwn] = [owner[name], Object.hasOwn(owner, name)];
    if (Reflect.set(owner, name, method)) undo.push(() => (wasOwn ? (owner[name] = original) : delete owner[name]));
  };
  for (const [owner, name, reachesOut] of (ways ??= waysOut())) {
    const original = owner[name];
    replace(owner, name, function (...given) {
      if (reachesOut(...given)) {
        seen.reachedOut = true;
        if (blocks) throw new Error("an invented call may not reach outside its process");
      }
      return original.apply(this, given);
    });
  }
  replace(process.stdout, "write", (text) => ((seen.printed += text), true));
  replace(process.stderr, "write", always);
  const hook = createHook({ init: (_, type) => void seen[type === "PROMISE" ? "promises" : "otherTasks"]++ }).enable();
  try {
    seen.value = action();
  } catch (error) {
    Object.assign(seen, { threw: true, error });
  } finally {
    hook.disable();
    undo.forEach((each) => each());
  }
  return seen;
}

module.exports = { watch };
