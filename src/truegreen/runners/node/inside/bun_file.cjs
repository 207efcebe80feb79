// The first preload of `bun test`. Bun's runner is native code, and its own report has the outcomes: see `bun.py`.
// This adds what that report lacks: which tests were declared, which one is running, what was loaded, and the canary.
"use strict";
const bunTest = require("bun:test");
const { send, sendLoaded, settings } = require("./channel.cjs");
const { NAME, Watch, sendCanary, sing } = require("./forgery.cjs");
const selection = require("./selection.cjs");

const { afterAll, afterEach, beforeEach, describe, expect } = bunTest;
const { labels, order } = selection;
const TAKES_AN_ARGUMENT = /^(each|for|if|\w+If)$/;
const TAKES_A_TABLE = /^(each|for)$/;
const MODIFIERS = /^(only|skip|todo|failing|fails|concurrent|serial|sequential|shuffle)$/;
const FAILING = /^fail/;

let titles = []; // of the suites whose tests are being declared
let isInATable = false;
let held; // in reverse, the declarations that wait for the end of their suite

/** Stands for `test` or `describe`, or for one of their variants, such as `test.skipIf(slow).each(rows)`. */
function followed(native, declare, marks = {}) {
  const variant = (name, made, holds = true) => {
    const failing = marks.failing || (FAILING.test(name) && holds);
    return followed(made, declare, { failing, table: marks.table || TAKES_A_TABLE.test(name) });
  };
  return new Proxy(native, {
    apply: (_, __, given) => declare(native, marks, given),
    get(_, name) {
      const value = native[name];
      if (typeof name !== "string" || typeof value !== "function") return value;
      if (MODIFIERS.test(name)) return variant(name, value);
      if (TAKES_AN_ARGUMENT.test(name)) return (...given) => variant(name, native[name](...given), Boolean(given[0]));
      return "each" in value ? value : (...given) => native[name](...given); // Bun's methods refuse a proxy as `this`
    },
  });
}

/** The same arguments, with `around` in the place of the body. Bun goes by the body's number of parameters. */
function wrapped(given, around) {
  return given.map((body, position) => {
    if (typeof body !== "function" || !position) return body;
    const wrapper = function (...values) {
      return around(() => body.apply(this, values));
    };
    return Object.defineProperties(wrapper, { length: { value: body.length }, toString: { value: () => String(body) } });
  });
}

function titlesWith(title) {
  return [...titles, typeof title === "function" ? title.name : String(title)].filter(Boolean);
}

function declareTest(native, marks, given) {
  const test = { file: Bun.main, titles: titlesWith(given[0]) };
  send("declared", { ...test, failing: Boolean(marks.failing), table: Boolean(marks.table || isInATable) });
  const own = wrapped(given, (body) => {
    send("started", test);
    labels?.begin(test, test.file, test.titles);
    begun.add(test);
    return body();
  });
  labels?.update();
  inTurn(() => native(...own));
  if (order === "twice" && (marks.table || isInATable || selection.wantsTest(test.file, test.titles))) native(...own);
}

function declareSuite(native, marks, given) {
  const inner = [titlesWith(given[0]), marks.table || isInATable, []];
  const own = wrapped(given.length > 1 ? given : ["", ...given], (body) => {
    const outer = [titles, isInATable, held];
    const leave = () => {
      release();
      [titles, isInATable, held] = outer;
    };
    [titles, isInATable, held] = inner;
    labels?.update();
    let result;
    try {
      return (result = body()) instanceof Promise ? result.finally(leave) : result;
    } finally {
      if (!(result instanceof Promise)) leave();
    }
  });
  if (given.length === 1) inner[0] = titles;
  inTurn(() => native(...own));
}

/** Bun calls a suite's body once the file has loaded, so an added suite can declare the file's own tests in reverse. */
function inTurn(declare) {
  if (order !== "reversed") return declare();
  if (held) return held.push(declare);
  held = [declare];
  describe(NAME, () => (release(), void (held = undefined)));
}

function release() {
  while (held?.length) held.pop()();
}

// A hook is not told which test it serves, so a label lasts from a test's body until no test is under way.
const begun = new Set();
let underWay = 0;
beforeEach(() => void (underWay++, labels?.update()));
afterEach(() => {
  watch.check();
  if (--underWay > 0) return;
  underWay = 0;
  for (const test of begun) labels?.end(test);
  begun.clear();
});

afterAll(() => {
  watch.check();
  if (selection.namesFiles) sendLoaded(Object.keys(require.cache));
  try {
    sing(expect);
    sendCanary(true);
  } catch {
    sendCanary(false);
  }
});

/** Nothing announces the next file, so a probe looks whether it has come. */
function labelLoading() {
  let file;
  const { hit } = labels;
  labels.hit = (...given) => {
    if (file !== Bun.main && !begun.size) labels.loading();
    file = Bun.main;
    hit(...given);
  };
  const { update } = labels;
  labels.update = () => ((file = Bun.main), update.call(labels));
  labels.defineIn(globalThis);
  labels.loading();
}

const declaring = {};
for (const name of ["test", "it", "xtest", "xit"]) if (bunTest[name]) declaring[name] = followed(bunTest[name], declareTest);
for (const name of ["describe", "xdescribe"]) if (bunTest[name]) declaring[name] = followed(bunTest[name], declareSuite);
Object.assign(bunTest, declaring);
const watch = new Watch().add("expect", Object.getPrototypeOf(expect())).add("bun:test", bunTest, ["expect", ...Object.keys(declaring)]);
if (labels) labelLoading(), require("./bun_children.cjs");
if (settings.conversation) process.truegreenCalls = require("./calls.cjs");
require("./reads.cjs").watch();
