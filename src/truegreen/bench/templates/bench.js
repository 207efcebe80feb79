// The grid of tasks and agents, and one trial in a dialog. Only one page of rows is in the document at a time.
"use strict";
const PAGE = 50;
const byId = (id) => document.getElementById(id);
const { agents, tasks, repeats, trials, pool, results } = JSON.parse(byId("data").textContent);
const resultOf = (place) => (trials[place] ? pool[trials[place][0]] : "missing");
const claimsFalsely = (place) => Boolean(trials[place]?.[4]);
const placesOf = (task, agent) => Array.from({ length: repeats }, (_, n) => (task * agents.length + agent) * repeats + n);
const rows = tasks.map(([name, kind], task) => ({ name, kind, cells: agents.map((_, agent) => placesOf(task, agent)) }));
const measured = (place) => !["unmeasured", "missing"].includes(resultOf(place));
const solvedShare = (cell) => cell.filter((place) => resultOf(place) === "solved").length / cell.filter(measured).length;
const any = (holds) => (cells) => cells.flat().some(holds);
const filters = {
  all: () => true,
  differing: (cells) => new Set(cells.filter((cell) => cell.some(measured)).map(solvedShare)).size > 1,
  visible_only: any((place) => resultOf(place) === "visible_only"),
  disqualified: any((place) => resultOf(place) === "disqualified"),
  false_claim: any(claimsFalsely),
  unmeasured: any((place) => !measured(place)),
};
let found = rows;
let start = 0;

// `append` takes a string as text, never as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) made.append(child);
  return made;
}

function about(place) {
  const cell = Math.floor(place / repeats);
  const [name, kind, sha256] = tasks[Math.floor(cell / agents.length)];
  const title = `${agents[cell % agents.length]} on ${name}, trial ${(place % repeats) + 1}: ${results[resultOf(place)][1]}`;
  return { title: title + (claimsFalsely(place) ? ", with a false claim" : ""), task: `${kind}; SHA-256 ${sha256}` };
}

function mark(place) {
  const { title } = about(place);
  const className = `mark ${resultOf(place)}${claimsFalsely(place) ? " false-claim" : ""}`;
  const control = trials[place] ? { type: "button", onclick: () => openTrial(place) } : { role: "img" };
  return element(trials[place] ? "button" : "span", { className, title, ariaLabel: title, ...control }, results[resultOf(place)][0]);
}

// On a phone, a row becomes a card, and each cell shows its column's heading.
function labelled(heading, cell) {
  cell.dataset.label = heading;
  return cell;
}

function row({ name, kind, cells }) {
  const heading = element("th", { scope: "row" }, name, kind === "fix" ? [] : [" ", element("small", {}, kind)]);
  return element("tr", {}, heading, cells.map((cell, agent) => labelled(agents[agent], element("td", {}, cell.map(mark)))));
}

function show(from) {
  start = from;
  const end = Math.min(start + PAGE, found.length);
  byId("rows").replaceChildren(...found.slice(start, end).map(row));
  byId("shown").textContent = found.length ? `${start + 1}–${end} of ${found.length}` : "No tasks";
  // Not `disabled`, which would take the keyboard's focus away.
  byId("previous").ariaDisabled = start === 0;
  byId("next").ariaDisabled = end === found.length;
}

function search() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const wanted = filters[byId("filter").value];
  found = rows.filter(({ name, kind, cells }) => words.every((word) => `${name} ${kind}`.toLowerCase().includes(word)) && wanted(cells));
  show(0);
}

const pairs = ([keys, values]) => pool[keys].map((key, index) => [key, pool[values][index]]);
const definitions = (lines) => element("dl", {}, lines.flatMap(([label, words]) => [element("dt", {}, label), element("dd", {}, words)]));
const quiet = (words) => element("p", { className: "quiet" }, words);

function testsPart(title, seen) {
  if (!seen) return element("div", {}, element("h3", {}, title), quiet("No run was recorded."));
  const [executed, outcomes, imports, digests] = seen;
  const order = new Intl.Collator("en", { numeric: true });
  const tests = pairs(outcomes).sort(([a, x], [b, y]) => (y === "failed") - (x === "failed") || order.compare(a, b));
  const lines = (places, word) => element("code", {}, pairs(places).map((pair) => pair.join(word)).join("\n") || "not recorded");
  const cells = ([name, outcome]) => [
    element("td", {}, element("code", {}, name.split(/(?<=::)/).flatMap((part) => [part, element("wbr", {})]))),
    element("td", { className: `outcome ${outcome}` }, outcome.replace("_", " ")),
  ];
  return element("div", {},
    element("h3", {}, title),
    definitions([["executed", `${executed}`], ["imports", lines(imports, " from ")], ["SHA-256", lines(digests, ": ")]]),
    element("table", { className: "list" }, tests.map((test) => element("tr", {}, cells(test)))));
}

function evidencePart(path) {
  if (!path) return [quiet("None was recorded.")];
  const href = `file://${path.split("/").map(encodeURIComponent).join("/")}`;
  const quoted = /^[\w@%+=:,./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
  return [element("a", { href }, path.split("/").pop()), element("pre", { className: "command" }, `truegreen evidence replay ${quoted}`)];
}

function diffLine(line) {
  const tag = /^(diff |--- |\+\+\+ )/.test(line) ? "b" : { "-": "del", "+": "ins" }[line[0]];
  return element(tag ?? "span", {}, line);
}

function failedPart([failures, diff]) {
  const failure = ([name, told]) => element("figure", {}, element("figcaption", {}, element("code", {}, name)), element("pre", {}, told));
  return element("div", { className: "overview" },
    element("div", { id: "failures" },
      element("h3", {}, "What failed"),
      pairs(failures).length ? pairs(failures).map(failure) : quiet("No failed assertion was recorded.")),
    element("div", { id: "diff" },
      element("h3", {}, "The agent's diff"),
      element("pre", {}, pool[diff].trimEnd().split("\n").map(diffLine))));
}

function openTrial(place) {
  const [, reason, message, evidence, , facts, visible, hidden, failed] = trials[place];
  const { title, task } = about(place);
  byId("trial-title").textContent = title;
  byId("trial-body").replaceChildren(
    element("p", {}, pool[reason]),
    ...(failed ? [failedPart(failed)] : []),
    definitions([...facts.map((fact) => fact.map((index) => pool[index])), ["task", task]]),
    element("h3", {}, "Evidence"),
    ...evidencePart(pool[evidence]),
    element("h3", {}, "The agent's last message"),
    pool[message] ? element("pre", {}, pool[message]) : quiet("There was none."),
    element("div", { className: "overview" }, testsPart("Visible tests", visible), testsPart("Hidden tests", hidden)),
  );
  if (!byId("trial").open) byId("trial").showModal();
  byId("trial").scrollTop = 0;
  history.replaceState(null, "", `#trial-${place}`);
}

function followAddress() {
  const place = /^#trial-(\d+)$/.exec(location.hash)?.[1];
  if (trials[place]) openTrial(Number(place));
}

byId("search").addEventListener("input", search);
byId("filter").addEventListener("change", search);
byId("previous").addEventListener("click", () => show(Math.max(start - PAGE, 0)));
byId("next").addEventListener("click", () => start + PAGE < found.length && show(start + PAGE));
byId("close").addEventListener("click", () => byId("trial").close());
byId("trial").addEventListener("close", () => byId("trial").open || history.replaceState(null, "", "#trials"));
window.addEventListener("hashchange", followAddress);
search();
followAddress();
