// Ask V8 which files it has compiled, and in which of them a function was written.
"use strict";
const { fileURLToPath } = require("url");
const { types } = require("util");

function inspecting(ask) {
  const session = new (require("inspector").Session)();
  const files = new Map();
  const post = (method, parameters) => {
    let answer;
    session.post(method, parameters, (_, result) => (answer = result)); // in one thread, it answers at once
    return answer;
  };
  session.connect();
  try {
    session.on("Debugger.scriptParsed", ({ params: { scriptId, url } }) => {
      files.set(scriptId, url.startsWith("file:///") ? fileURLToPath(url) : url);
    });
    post("Debugger.enable");
    return ask(files, post);
  } finally {
    session.disconnect();
  }
}

function compiledFiles() {
  try {
    return [...Object.keys(require.cache), ...inspecting((files) => files.values())];
  } catch {
    return Object.keys(require.cache); // a build of Node without the inspector
  }
}

/** Empty where V8 cannot say, as for a proxy. */
function fileOf(fn) {
  if (types.isProxy(fn)) return "";
  globalThis.truegreenSuspect = fn;
  try {
    return inspecting((files, post) => {
      const { objectId } = post("Runtime.evaluate", { expression: "truegreenSuspect" }).result;
      const { internalProperties } = post("Runtime.getProperties", { objectId, ownProperties: true });
      return files.get(internalProperties.find(({ name }) => name === "[[FunctionLocation]]").value.value.scriptId) ?? "";
    });
  } catch {
    return "";
  } finally {
    delete globalThis.truegreenSuspect;
  }
}

module.exports = { compiledFiles, fileOf };
