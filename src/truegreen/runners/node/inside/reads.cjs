// Notice which of the checkout's data files are opened, and by which of its source files.
"use strict";
const fs = require("fs");
const { resolve } = require("path");
const { fileURLToPath } = require("url");
const { isProjectFile, send, settings } = require("./channel.cjs");

const CHECKOUT = settings.roots[0] + "/";
const SOURCE = /\.([cm]?[jt]sx?|vue|svelte|node|map)$/;
// These read modules and their own settings while a file is imported, which is not that file's doing.
const LOADER = /^node:internal\/modules|\/node_modules\/(@?jest|@babel|babel-|@swc|ts-jest|ts-node|tsx|typescript|@?vite)/;
// These load the product's templates, also when it is a test that asked for the page.
const FRAMEWORK = /\/node_modules\/(express|ejs|pug|nunjucks|eta|liquidjs|hbs|i18n)[^/]*\//;
const DEEPEST_STACK = 40;
const seen = new Set();
const cwd = process.cwd.bind(process); // tests spy on it, and `resolve` would call their spy for a relative path

function callers() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.prepareStackTrace = (_, sites) => sites.map((site) => site.getFileName() ?? "");
    Error.stackTraceLimit = DEEPEST_STACK;
    return new Error().stack.map((name) => (name.startsWith("file:") ? fileURLToPath(name) : name));
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

function isInTheCheckout(file) {
  return isProjectFile(file) && file.startsWith(CHECKOUT);
}

function note(given, flags) {
  if (typeof given === "number" || /^[wa]/.test(flags) || flags & fs.constants.O_WRONLY) return;
  const name = given.href ? fileURLToPath(given.href) : String(given);
  const file = resolve(name.startsWith("/") ? "/" : cwd(), name);
  if (!isInTheCheckout(file) || SOURCE.test(file)) return;
  const stack = callers();
  const nearest = stack.findIndex(isInTheCheckout);
  const between = stack.slice(0, nearest);
  if (nearest < 0 || between.some((name) => LOADER.test(name))) return;
  const reader = between.some((name) => FRAMEWORK.test(name)) ? "" : stack[nearest];
  const key = `${file}\0${reader}`;
  if (!seen.has(key) && seen.add(key)) send("read", { file, reader });
}

function watchCallsOf(owner, name) {
  owner[name] = new Proxy(owner[name], {
    apply(original, self, given) {
      try {
        note(given[0], name.startsWith("open") && typeof given[1] !== "function" ? given[1] : "r");
      } catch {
        // An error here would surface in the test's own call.
      }
      return Reflect.apply(original, self, given);
    },
  });
}

function watch() {
  for (const name of ["readFileSync", "readFile", "openSync", "open", "createReadStream"]) watchCallsOf(fs, name);
  for (const name of ["readFile", "open"]) watchCallsOf(fs.promises, name);
  if (process.versions.bun) watchCallsOf(Bun, "file");
  require("module").syncBuiltinESMExports();
}

module.exports = { watch };
