// Hear of the tests' calls of changed functions, ask truegreen what else to try, and try it.
// Only a file that `neighbours/instrumenting.py` rewrote calls this. `engine/conversation.py` describes the files.
//
// The test's own call is made first, and watched. Only if it stayed inside the process and left nothing to do later
// are invented calls made, with the ways out blocked. Should one of those leave a task behind, the process ends.
"use strict";
const { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } = require("fs");
const { inspect, types } = require("util");
const vm = require("vm");
const { Originals, copied, wellFormed } = require("./call_values.cjs");
const channel = require("./channel.cjs");
const { watch } = require(process.versions.bun ? "./bun_effects.cjs" : "./call_effects.cjs");

// Invented inputs, with a few more counted for each recorded call.
const MOST_IN_ALL = channel.settings.most_inputs;
const [MOST_IN_A_TEST, MOST_OF_A_FUNCTION, COST_OF_A_CALL] = [MOST_IN_ALL / 8, MOST_IN_ALL / 2, 5];
const LOOKS_IN_A_TEST = 50; // a test may repeat one call very often
const [MOST_STEPS, MOST_MARKS, MOST_ITEMS, LONGEST_TEXT] = [300000, 8, 100, 5000];
const [CALL_MILLISECONDS, PATIENCE_MILLISECONDS] = [5000, 30000];
const FOLDER = channel.settings.conversation;
const STAMP = `${Math.random().toString(16).slice(2, 10)}-${process.pid}`;
const STOP = Symbol("too many steps");
const { parse, stringify } = JSON;
const { reallyExit } = process;

const counts = new Map();
const asked = new Set();
const running = new Set(); // a recursive call is no test's own
let invented = null; // the steps and marks of the invented call that is running
let isBusy = false;
let timer;

function step() {
  if (invented && ++invented.steps > MOST_STEPS) throw STOP;
}

function ran(number) {
  invented?.marks.set(number, (invented.marks.get(number) ?? 0) + 1);
}

function count(key, more = 1) {
  return counts.set(key, (counts.get(key) ?? 0) + more).get(key);
}

function limits(number) {
  return [[`${number} ${channel.runningTest}`, MOST_IN_A_TEST], [number, MOST_OF_A_FUNCTION], ["all", MOST_IN_ALL]];
}

function wants(number) {
  step();
  if (isBusy || running.has(number) || limits(number).some(([key, most]) => counts.get(key) >= most)) return false;
  return count(`looks ${number} ${channel.runningTest}`) <= LOOKS_IN_A_TEST;
}

function wrap(number, name, original) {
  if (name && !original.name) Object.defineProperty(original, "name", { value: name });
  return new Proxy(original, {
    apply: (_, self, given) => (wants(number) ? call(number, original, self, given) : Reflect.apply(original, self, given)),
  });
}

function call(number, original, self, given) {
  running.add(number);
  try {
    const target = aside(() => new Target(number, original, self, [...given]));
    if (!target || asked.has(target.question)) return Reflect.apply(original, self, given);
    asked.add(target.question);
    limits(number).forEach(([key]) => count(key, COST_OF_A_CALL));
    const own = watch(() => Reflect.apply(original, self, given), false);
    aside(() => target.tryAll(own));
    if (own.threw) throw own.error;
    return own.value;
  } finally {
    running.delete(number);
  }
}

/** The probe's own work, which is not recorded, and which must not fail the test. */
function aside(action) {
  isBusy = true;
  try {
    return action();
  } catch {
    return undefined;
  } finally {
    isBusy = false;
  }
}

class Target {
  originals = new Originals();
  shares = false; // objects that cannot be copied are used as they are

  constructor(number, original, self, given) {
    Object.assign(this, { number, original, self });
    this.input = { kind: "call", items: given.map((value) => this.originals.describe(value)) };
    this.question = stringify({ function: number, test: channel.runningTest ?? "", input: this.input });
    this.before = new Map(); // the test's own call may change its objects
    for (const value of [self, ...this.originals.values]) copied(value, this.before);
  }

  /** The last answer is that of the test's own call. It shows whether copies behave as its objects do. */
  tryAll(seen) {
    const name = `${FOLDER}/${STAMP}-${String(asked.size).padStart(4, "0")}`;
    const neighbours = ask(name, this.question);
    const write = (answer) => appendFileSync(`${name}.answers`, stringify(answer) + "\n");
    if (!neighbours?.length) return;
    if (reachesOut(seen)) return write({ outcome: "effect" });
    limits(this.number).forEach(([key]) => count(key, neighbours.length));
    const real = answerOf(seen);
    this.shares = !isSame(this.once(this.input), real) && !isLazy(seen.value);
    for (const input of [this.input, ...neighbours]) {
      const answer = this.once(input);
      const isFinal = !["returned", "raised"].includes(answer.outcome);
      write(isFinal || isSame(answer, this.once(input)) ? answer : { outcome: "unsteady" });
      if (this.timedOut) return void counts.set(this.number, MOST_OF_A_FUNCTION);
    }
    const last = this.once(this.input);
    write(isLazy(seen.value) || isSame(last, real) ? last : { outcome: "invalid" });
  }

  once(input) {
    const copies = new Map();
    const copy = (value) => (this.shares ? value : copied(this.before.get(value) ?? value, copies));
    const [self, given] = [copy(this.self), input.items.map((item) => this.originals.build(item, copy))];
    const before = stringify(described(given));
    const marks = new Map();
    invented = { steps: 0, marks };
    const seen = watch(() => withinTime(() => listed(Reflect.apply(this.original, self, given))), true);
    const { steps } = invented;
    invented = null;
    if (types.isPromise(seen.value)) Promise.prototype.then.call(seen.value, undefined, () => {});
    if (leavesTasks(seen)) reallyExit.call(process, 0);
    this.timedOut = seen.error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
    if (seen.reachedOut || this.timedOut) return { outcome: seen.reachedOut ? "effect" : "invalid" };
    if (steps > MOST_STEPS) return { outcome: "endless", steps };
    const changed = seen.value === undefined && !seen.threw && stringify(described(given)) !== before;
    const marked = [...marks].flatMap(([number, times]) => Array(Math.min(times, MOST_MARKS)).fill(number));
    return { ...answerOf(seen), left: changed ? described(given) : null, ran: marked, steps };
  }
}

function described(given) {
  return { kind: "call", items: given.map((value) => new Originals(true).describe(value)) };
}

function isLazy(value) {
  return types.isGeneratorObject(value) && Symbol.iterator in value;
}

function listed(value) {
  if (!isLazy(value)) return value;
  const items = [];
  for (const item of value) if (items.push(item) >= MOST_ITEMS) break;
  return items;
}

/** The backstop, for a loop in a file that was not rewritten. */
function withinTime(action) {
  timer ??= { context: vm.createContext({}), script: new vm.Script("action()") };
  timer.context.action = action;
  return timer.script.runInContext(timer.context, { timeout: CALL_MILLISECONDS, displayErrors: false });
}

/** Only `inspect` can look into a promise at once. An async function that awaits nothing has settled its own. */
function inPromise(promise) {
  const shown = inspect(promise, { breakLength: Infinity, compact: true, depth: 5 });
  return shown.replace(/^Promise \{\s*|(,\s*\[?Symbol\((async_id|trigger_async_id|kResourceStore).*)?\s*\}$/gs, "");
}

function leavesTasks({ value, promises, otherTasks }) {
  const isSettled = types.isPromise(value) && !inPromise(value).startsWith("<pending>");
  return otherTasks > 0 || promises > Number(isSettled);
}

function reachesOut(seen) {
  return seen.reachedOut || leavesTasks(seen);
}

function answerOf({ threw, error, value, printed }) {
  const text = (told) => wellFormed(String(told).slice(0, LONGEST_TEXT));
  if (threw) return { outcome: "raised", value: text(error?.name ?? typeof error), message: text(error?.message ?? "") };
  if (!types.isPromise(value)) return { outcome: "returned", value: new Originals(true).describe(value), printed: text(printed) };
  const [, kind, message] = /^<rejected> (\w*):? ?(.*)/.exec(inPromise(value)) ?? [];
  if (kind !== undefined) return { outcome: "raised", value: kind, message: text(message) };
  return { outcome: "returned", value: { kind: "opaque", text: text(inPromise(value)) }, printed: text(printed) };
}

function isSame(one, other) {
  return ["outcome", "value", "printed"].every((part) => stringify(one[part]) === stringify(other[part]));
}

function ask(name, question) {
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(`${name}.question`, question + "\n");
  const pause = new Int32Array(new SharedArrayBuffer(4));
  for (let waited = 0; waited < PATIENCE_MILLISECONDS; waited += 2) {
    const reply = existsSync(`${name}.reply`) ? readFileSync(`${name}.reply`, "utf8") : "";
    if (reply.endsWith("\n")) return parse(reply);
    Atomics.wait(pause, 0, 0, 2);
  }
}

module.exports = { call, ran, step, wants, wrap };
