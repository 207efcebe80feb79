// The probe's settings, and its line to truegreen: one JSON object a line, appended to a file by every process.
"use strict";
const { openSync, readFileSync, writeSync } = require("fs");
const { isAbsolute, join } = require("path");

const { stringify } = JSON; // tests may spy on or replace any function, so those that run among tests are bound now
const settings = JSON.parse(readFileSync(join(__dirname, "settings.json"), "utf8"));
const descriptor = openSync(join(__dirname, "events"), "a");
const LONGEST_TEXT = 20000;
const INSIDE = "TRUEGREEN_PROBE_INSIDE";
const sent = new Set();

function send(event, fields) {
  if (event === "started") module.exports.runningTest = fields.titles.join(" > ");
  writeSync(descriptor, stringify({ event, ...fields }, wellFormed) + "\n");
}

function wellFormed(_, value) {
  return typeof value === "string" ? value.slice(0, LONGEST_TEXT).replace(/\p{Surrogate}/gu, "\ufffd") : value;
}

function isProjectFile(file) {
  return typeof file === "string" && isAbsolute(file) && !file.includes("/node_modules/");
}

/** Name the project's files that were loaded, each once. */
function sendLoaded(names) {
  const unseen = [...names].filter((name) => !sent.has(name) && sent.add(name));
  const files = unseen.filter(isProjectFile).map((file) => file.replace(/\?[^/]*$/, ""));
  if (files.length) send("loaded", { files });
  sendInstalled(unseen);
}

/** Name the files of installed packages that were loaded. */
function sendInstalled(names) {
  const files = names.filter((name) => typeof name === "string" && isAbsolute(name) && !isProjectFile(name));
  if (files.length) send("installed", { files: files.map((file) => file.replace(/\?[^/]*$/, "")) });
}

/** Name the files that the runner uses as configuration. */
function sendSupport(...names) {
  send("support", { files: names.flat(Infinity).filter(isProjectFile) });
}

const settledFile = join(__dirname, "settled");
const settling = openSync(settledFile, "a");
const settled = new Set(readFileSync(settledFile, "utf8").split("\n"));

/** Whether this process of the run, or an earlier one, has dealt with a slow question. Vitest starts one for each file. */
function isSettled(key) {
  return settled.has(stringify(key));
}

function settle(key) {
  if (isSettled(key)) return;
  settled.add(stringify(key));
  writeSync(settling, stringify(key) + "\n");
}

/** An error as text that starts with its message. Anything at all can be thrown. */
function told(error) {
  try {
    if (typeof error?.message !== "string") return typeof error === "string" ? error : require("util").inspect(error);
    const stack = String(error.stack ?? "");
    const headline = error.message ? `${error.name ?? "Error"}: ${error.message}` : "";
    const frames = stack.slice(Math.max(stack.search(/\n\s+at /), 0));
    return [headline, error.diff, frames.replace(/^\n/, "")].filter(Boolean).join("\n");
  } catch {
    return "an error that cannot be shown";
  }
}

/** A runner that a test starts is part of that test, and reports nothing of its own. */
const nested = Boolean(process.env[INSIDE]);
function markDescendants() {
  process.env[INSIDE] = "1";
}

module.exports = { markDescendants, isProjectFile, isSettled, nested, send, sendInstalled, sendLoaded, sendSupport, settings, settle, told };
