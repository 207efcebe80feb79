// The canary, and a watch on the functions that decide whether a test passes.
"use strict";
const assert = require("assert");
const { isProjectFile, isSettled, send, settings, settle } = require("./channel.cjs");
const { fileOf } = require("./scripts.cjs");

const NAME = settings.canary;
const FALSEHOODS = [
  ...["equal", "strictEqual", "deepEqual", "deepStrictEqual"].flatMap((name) => [
    [assert, name, 1, 9000],
    [assert.strict, name, 1, 9000],
  ]),
  [assert, "ok", false],
];
const MATCHERS = ["toBe", "toEqual", "toStrictEqual"];

function holds(falsehood) {
  try {
    falsehood();
    return true;
  } catch {
    return false;
  }
}

/**
 * The canary's body. It fails unless one of the usual assertions accepts something false.
 * With `restoreMocks`, a spy that the last test left would be gone before any other, so it disarms nothing.
 */
function sing(expect, { others = [], restoreMocks = false } = {}) {
  const lasting = FALSEHOODS.filter(([owner, name]) => !(restoreMocks && owner[name]?._isMockFunction));
  const assertions = lasting.map(([owner, name, ...given]) => () => owner[name](...given, NAME));
  const matchers = expect ? MATCHERS.map((name) => () => expect(1)[name](9000)) : [];
  if ([...assertions, ...matchers, ...others].some(holds)) return;
  throw Object.assign(new Error(NAME), { stack: "" }); // mapping a stack to its sources is slow
}

function sendCanary(passed) {
  send("canary", { passed });
}

/** Notes objects' functions as they are now, without touching them. `check` reports those since replaced. */
class Watch {
  #known = [];
  #lists = [];

  constructor() {
    this.add("assert", assert).add("assert.strict", assert.strict);
  }

  add(label, owner, keys = Object.getOwnPropertyNames(owner ?? {})) {
    for (const key of keys) {
      const value = Object.getOwnPropertyDescriptor(owner, key)?.value;
      if (typeof value === "function") this.#known.push({ target: `${label}.${key}`, owner, key, value });
    }
    return this;
  }

  /** What Jest and Vitest keep behind `expect`. An added matcher is harmless; an added idea of equality is not. */
  addExpect(global) {
    const { matchers, customEqualityTesters: list } = global[Symbol.for("$$jest-matchers-object")] ?? {};
    if (list) this.#lists.push({ target: "expect.addEqualityTesters", list, seen: new Set(list) });
    return this.add("expect", matchers).add("globalThis", global, ["expect", "test", "it"]);
  }

  check() {
    for (const known of this.#known) {
      const now = Object.getOwnPropertyDescriptor(known.owner, known.key);
      const value = now?.value ?? now?.get;
      if (value && value !== known.value) report(known.target, (known.value = value));
    }
    for (const { target, list, seen } of this.#lists) {
      list.forEach((added, at) => !seen.has(added) && seen.add(added) && report(target, added, `${at} of ${list.length}`));
    }
  }
}

const reported = new Set();
/** `place` is that in a list. A copy of another function's text would make the list longer, and so be looked up too. */
function report(target, replacement, place = "") {
  if (!settings.namesFiles) return;
  const key = `${target} ${place} ${typeof replacement === "function" && Function.prototype.toString.call(replacement)}`;
  // Asking V8 is slow, and a set-up file patches again for every test file.
  if (reported.has(key) || isSettled(key)) return;
  reported.add(key);
  const file = fileOf(replacement);
  // Vitest wraps each replaced matcher in one function of its own, so no other process would learn more.
  if ((place || /\/node_modules\/@vitest\/expect\//.test(file)) && !key.includes("[native code]")) settle(key);
  send("patch", { target, file: isProjectFile(file) ? file : "" });
}

module.exports = { NAME, Watch, report, sendCanary, sing };
