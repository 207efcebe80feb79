// Try many faults in one run of a test file. `engine/screening.py` says what the answers are good for.
//
// The runner's part lists each test several times, and asks before each turn whether it is needed. A test meets each
// of its faults that nothing has noticed yet. Where it fails, it must then pass twice without the fault, and fail with
// it again. The turns share their modules, so if it fails without the fault, nothing more is tried in this file.
"use strict";
const { appendFileSync } = require("fs");
const { settings } = require("./channel.cjs");

const OFF = -1;
const VARIABLE = "TRUEGREEN_FAULT"; // for child processes
const PROOF = [true, false, false, true]; // in each turn: whether the fault is on, and so whether the test must fail
const variables = process.env;

function switchTo(number, sandbox) {
  for (const global of [globalThis, sandbox]) global.__truegreen_fault = number;
  for (const each of [variables, sandbox.process?.env ?? {}]) each[VARIABLE] = String(number);
}

class Screen {
  #noticed = new Set();
  #waiting = new Map(); // for each test: its faults' numbers, each with the test's index in that attempt
  #names = new Set();
  #isSpoiled = false;

  constructor(file, sandbox) {
    Object.assign(this, { file, sandbox });
  }

  /** How often to list a test. Its namesakes have other ids. */
  turnsFor(test, titles) {
    const name = `::${titles.join(" > ")}`;
    if (this.#names.has(name)) return 0;
    this.#names.add(name);
    const isIt = ([path, id]) => `${settings.roots[0]}/${path}` === this.file && id.slice(id.indexOf("::")) === name;
    const faults = settings.attempts.map((tests, number) => ({ number, index: tests.findIndex(isIt), turn: 0 }));
    this.#waiting.set(test, faults.filter(({ index }) => index >= 0));
    return this.#waiting.get(test).length * PROOF.length;
  }

  /** Whether this turn is needed. */
  begin(test) {
    const faults = this.#waiting.get(test) ?? [];
    while (faults.length && this.#noticed.has(faults[0].number)) faults.shift();
    if (this.#isSpoiled || !faults.length) return false;
    switchTo(PROOF[faults[0].turn] ? faults[0].number : OFF, this.sandbox);
    return true;
  }

  end(test, hasFailed) {
    switchTo(OFF, this.sandbox);
    const faults = this.#waiting.get(test);
    const [fault] = faults;
    if (hasFailed !== PROOF[fault.turn]) {
      this.#isSpoiled = fault.turn > 0;
      faults.shift();
    } else if (++fault.turn === PROOF.length) {
      this.#noticed.add(fault.number);
      appendFileSync(settings.answers, `${fault.number} ${fault.index}\n`);
    }
  }
}

globalThis.__truegreen_fault = Number(variables[VARIABLE] ?? OFF);

module.exports = { Screen };
