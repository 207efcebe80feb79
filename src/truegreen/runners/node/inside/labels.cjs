// Tell the probes in the code which test is running. `mutation/languages/javascript.py` has the other half.
//
// The process or thread that runs tests keeps the label in a file. Those that it starts read it from there, so a server
// that outlives one test is counted for the next. Where tests overlap, the label is the shared one.
"use strict";
const childProcess = require("child_process");
const { closeSync, constants, openSync, readSync, writeSync } = require("fs");
const { Script } = require("vm");

const HIT = "__truegreen_hit";
const VARIABLE = "TRUEGREEN_LABEL_FILE";
const [LOADING, SHARED] = ["", "*"];
const LONGEST_LABEL = 8192;
const OVERWRITING = constants.O_WRONLY | constants.O_CREAT; // to empty a file first makes ext4 write it to disk

class Labels {
  file = process.env[VARIABLE];
  ownsTheFile = false;
  checkout;
  label; // undefined while it has to be read
  running = new Map(); // the label of each test or hook that is under way
  reported = []; // for each probe, the label that it last ran under
  unwritten = "";
  buffer = Buffer.alloc(LONGEST_LABEL);
  settled = (async () => {})(); // fake timers leave promises alone

  constructor() {
    process.on("exit", () => this.write());
    const labels = this;
    const { runInContext } = Script.prototype;
    // Bun does not allow this.
    Reflect.set(Script.prototype, "runInContext", function (context, ...rest) {
      labels.defineIn(context);
      return runInContext.call(this, context, ...rest);
    });
    passOnToChildren((options) => this.variables(options));
  }

  /** Those that a child needs, given its NODE_OPTIONS. */
  variables(options = "") {
    const own = options.includes(__dirname) ? options : `--require ${JSON.stringify(__filename)} ${options}`;
    return { NODE_OPTIONS: own, [VARIABLE]: this.file ?? "" };
  }

  defineIn(global) {
    if (Object(global) === global) Reflect.defineProperty(global, HIT, { value: this.hit, configurable: true, writable: true });
  }

  hit = (number, hits) => {
    const label = this.label ?? this.read();
    if (this.reported[number] === label) return;
    this.reported[number] = label;
    this.hits = hits;
    this.unwritten += `${number} ${label}\n`;
    this.write();
  };

  /** While a test has replaced the file system, the lines wait. */
  write() {
    if (this.unwritten && using(this.hits, "a", (file) => writeSync(file, this.unwritten))) this.unwritten = "";
  }

  /** Once for each stretch of synchronous code. */
  read() {
    const length = using(this.file, "r", (file) => readSync(file, this.buffer, 0, LONGEST_LABEL, 0)) ?? 0;
    const [label, rest] = this.buffer.toString("utf8", 0, length).split("\n");
    this.settled.then(() => this.ownsTheFile || (this.label = undefined));
    return (this.label = rest === undefined ? SHARED : label);
  }

  name(label) {
    if (!this.ownsTheFile) this.file = `${__dirname}/label-${process.pid}-${require("worker_threads").threadId}`;
    this.ownsTheFile = true;
    this.label = label;
    process.env[VARIABLE] = this.file;
    using(this.file, OVERWRITING, (file) => writeSync(file, `${label}\n`));
    this.write();
  }

  /** A file of tests is about to be imported. */
  loading() {
    this.running.clear();
    this.name(LOADING);
  }

  /** Without titles, it is something that tests share. */
  begin(key, file, titles) {
    const label = titles && `${file.replace(`${this.checkout}/`, "")}::${titles.join(" > ")}`;
    this.running.set(key, label?.replace(/[\r\n]/g, " ") ?? SHARED);
    this.update();
  }

  end(key) {
    if (this.running.delete(key)) this.update();
  }

  update() {
    this.name(this.running.size === 1 ? [...this.running.values()][0] : SHARED);
  }
}

/** Undefined if anything fails. */
function using(name, flags, act) {
  try {
    const file = openSync(name, flags);
    try {
      return act(file);
    } finally {
      closeSync(file);
    }
  } catch {
    return undefined;
  }
}

/** Also to a child that is given variables of its own. */
function passOnToChildren(added) {
  if (process.versions.bun) return; // see `bun_children.cjs`
  const { prototype } = childProcess.ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function (options) {
    const pairs = options.envPairs ?? [];
    const ours = added(pairs.find((pair) => pair.startsWith("NODE_OPTIONS="))?.replace("NODE_OPTIONS=", ""));
    const theirs = pairs.filter((pair) => !Object.hasOwn(ours, pair.split("=")[0]));
    return spawn.call(this, { ...options, envPairs: [...theirs, ...Object.entries(ours).map((pair) => pair.join("="))] });
  };
  const amended = (given) => (given?.env ? { ...given, env: { ...given.env, ...added(given.env.NODE_OPTIONS) } } : given);
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    const original = childProcess[name];
    childProcess[name] = (...given) => original(...given.map(amended));
  }
  require("module").syncBuiltinESMExports();
}

// Vitest's sandboxes load this file anew, and share `process`.
const KEY = Symbol.for("truegreen.labels");
if (!process[KEY]) Object.defineProperty(process, KEY, { value: new Labels() });
process[KEY].defineIn(globalThis);
module.exports = process[KEY];
