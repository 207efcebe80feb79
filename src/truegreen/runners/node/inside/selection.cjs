// The part of the suite that this run is for.
"use strict";
const { existsSync, writeFileSync } = require("fs");
const { settings } = require("./channel.cjs");

// For each chosen file, patterns for its chosen tests' full titles; or null for all of them.
const chosen = settings.chosen && new Map(Object.entries(settings.chosen));
const compiled = new Map();
const STOPPED = `${__dirname}/stopped`; // a file, since node:test runs each test file in a process of its own

function wantsFile(file) {
  return !chosen || chosen.has(file);
}

function wantsTest(file, titles) {
  const patterns = chosen?.get(file);
  if (!patterns) return true;
  if (!compiled.has(file)) compiled.set(file, new RegExp(`^(?:${patterns.join("|")})$`, "s"));
  return compiled.get(file).test(titles.join(" > "));
}

/** The chosen files under a folder. */
function filesIn(folder) {
  return [...chosen.keys()].filter((file) => file.startsWith(folder.replace(/\/?$/, "/")));
}

function noteFailure() {
  if (settings.stops) writeFileSync(STOPPED, "");
}

/** Whether the run is to stop at its first failure, and has had one. */
function hasStopped() {
  return settings.stops && existsSync(STOPPED);
}

// Only in a run that has probes in the code.
const labels = settings.labels ? Object.assign(require("./labels.cjs"), { checkout: settings.roots[0] }) : undefined;

/** Only in a run that tries many faults in turn. */
function screenFor(file, sandbox) {
  return settings.attempts.length ? new (require("./screening.cjs").Screen)(file, sandbox) : undefined;
}

const { experiment, laid, namesFiles, order, stops } = settings;
const partial = Boolean(chosen);
const wantsCoverage = !partial && !experiment; // that of a few tests, or of edited code, says nothing
module.exports = {
  ...{ experiment, laid, namesFiles, order, partial, stops, wantsCoverage },
  ...{ filesIn, hasStopped, labels, noteFailure, screenFor, wantsFile, wantsTest },
};
