"""The steps of GitHub Actions' workflows, followed into the repository's own reusable workflows and actions."""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

from truegreen.pipelines.steps import DEEPEST, MOST_STEPS, Documents, Reach, Step, line_of, listed, table, word, words
from truegreen.records import paths

Values = Mapping[str, list[str]]  # what an expression such as `matrix.os` may stand for

_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_EXPRESSION = re.compile(r"\$\{\{\s*+(.{0,500}?)\s{0,100}+\}\}", re.DOTALL)
_ON_A_TAG = re.compile(r"(?i)(?:startsWith|contains)\(github\.ref, *'refs/tags[^']*'\)|github\.ref_type == 'tag'")
_PROPOSALS = ("pull_request", "pull_request_target", "merge_group")
_BY_HAND = ("workflow_dispatch", "workflow_call", "repository_dispatch", "issue_comment")
_EVERYTHING = {"**", "**/*"}
_MOST_VARIANTS = 32
_MOST_CALLS = 200


def steps(documents: Documents) -> list[Step]:
    return list(itertools.islice(_Reader(documents).all_steps(), MOST_STEPS))


def _events(on: Any) -> dict[str, Reach]:
    events = on if isinstance(on, dict) else dict.fromkeys(words(on))
    return {name: _reach_of(name, table(filters)) for name, filters in events.items()}


def _in_words(event: str, filters: dict[str, Any]) -> str:
    told = "; ".join(f"{name}: {', '.join(words(value))}" for name, value in filters.items() if words(value))
    return f"{event} ({told})" if told else event


def _reach_of(event: str, filters: dict[str, Any]) -> Reach:
    if event in _BY_HAND or _EVERYTHING.intersection(words(filters.get("paths-ignore"))):
        return Reach.NEVER
    if _EVERYTHING.intersection(words(filters.get("branches-ignore"))):
        return Reach.SOMETIMES if "tags" in filters else Reach.NEVER
    if event in _PROPOSALS:
        types = words(filters.get("types"))
        is_for_commits = not types or {"opened", "synchronize", "checks_requested"}.intersection(types)
        return Reach.BEFORE_MERGING if is_for_commits else Reach.SOMETIMES
    if event != "push":
        return Reach.AFTER_MERGING if event == "workflow_run" else Reach.SOMETIMES
    if branches := words(filters.get("branches")):
        return Reach.BEFORE_MERGING if {"*", "**"}.intersection(branches) else Reach.AFTER_MERGING
    is_for_tags = filters.keys() & {"tags", "tags-ignore"} and "branches-ignore" not in filters
    return Reach.SOMETIMES if is_for_tags else Reach.BEFORE_MERGING


def _truth(expression: str, values: Values, depth: int = 0) -> bool | None:
    """None unless `values` settle it, as they do for `false && x`, or for a test of the event's name."""
    text = _EXPRESSION.sub(r"\1", expression[:2000]).strip()
    if (inner := re.search(r"(?<!\w)\(([^()]*)\)", text)) and depth < 20:
        settled = {True: "true", False: "false", None: "unknown"}[_truth(inner[1], values, depth + 1)]
        return _truth(text[: inner.start()] + settled + text[inner.end() :], values, depth + 1)
    for operator, decisive in (("||", True), ("&&", False)):
        if operator in text:
            parts = [_truth(part, values, depth) for part in text.split(operator)]
            return decisive if decisive in parts else None if None in parts else not decisive
    if sides := re.fullmatch(r"(\S+)\s*([=!])=\s*(\S+)", text):
        left, right = (_possible(side, values) for side in (sides[1], sides[3]))
        outcomes = {(one == other) == (sides[2] == "=") for one in left for other in right}
    else:
        is_negated = (len(text) - len(text.lstrip("!"))) % 2 == 1
        outcomes = {(one not in ("false", "0", "")) != is_negated for one in _possible(text.lstrip("! "), values)}
    return outcomes.pop() if len(outcomes) == 1 else None


def _possible(term: str, values: Values) -> list[str]:
    is_a_literal = re.fullmatch(r"(?i)'[^']*'|true|false|\d+", term)
    return [term.strip("'").lower()] if is_a_literal else [each.lower() for each in values.get(term, ())]


def _variants(text: str, values: Values) -> list[str]:
    """The text for each value of its expressions. One that is not known becomes a shell variable."""
    names = list(dict.fromkeys(_EXPRESSION.findall(text)))
    choices = itertools.islice(itertools.product(*(values.get(name) or ["$X"] for name in names)), _MOST_VARIANTS)
    return [_filled(text, dict(zip(names, choice, strict=True))) for choice in choices]


def _filled(text: str, chosen: Mapping[str, str]) -> str:
    return _EXPRESSION.sub(lambda found: _EXPRESSION.sub("$X", chosen[found[1]]), text)[:50_000]


def _named(prefix: str, given: Any, values: Values) -> dict[str, list[str]]:
    found = {f"{prefix}.{key}": _variants(word(value), values) for key, value in table(given).items()}
    return {name: variants for name, variants in found.items() if "$X" not in variants}


def _inputs(declared: Any, given: Any, values: Values) -> dict[str, list[str]]:
    defaults = {name: table(each).get("default", "") for name, each in table(declared).items()}
    return _named("inputs", defaults | table(given), values)


def _matrix(job: dict[str, Any]) -> dict[str, list[str]]:
    matrix = table(table(job.get("strategy")).get("matrix"))
    rows = [table(row) for row in listed(matrix.get("include"))[:256]]
    axes = {key: listed(value)[:256] for key, value in matrix.items() if key not in ("include", "exclude")}
    found: dict[str, list[str]] = {}
    for key in sorted({*axes, *(key for row in rows for key in row)}):
        for value in (*axes.get(key, [""] if axes else []), *(row[key] for row in rows if key in row)):
            for name, item in {f"{key}.{k}": v for k, v in table(value).items()}.items() or [(key, value)]:
                found.setdefault(f"matrix.{name}", []).append(word(item))
        if key not in axes and not all(key in row for row in rows):
            found.setdefault(f"matrix.{key}", []).append("")
    return {name: list(dict.fromkeys(each)) for name, each in found.items() if not any("${{" in one for one in each)}


class _Reader:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._events: dict[str, Reach] = {}
        self._calls = 0

    def all_steps(self) -> Iterator[Step]:
        for path in sorted(filter(_WORKFLOW.fullmatch, self._documents.files.entries)):
            on = self._documents[path].get("on")
            self._events, self._calls = _events(on), 0
            reach = max(self._events.values(), default=Reach.NEVER)
            # The likeliest cause comes first, as a long text is cut.
            events = sorted(self._events, key=lambda event: event not in _PROPOSALS)
            triggers = ", ".join(_in_words(event, table(table(on).get(event))) for event in events)
            why = f"the workflow's triggers are now {triggers or 'none'}"
            yield from self._workflow(path, Step(path, "").limited(reach, why), {}, 0)

    def _workflow(self, path: str, outer: Step, inputs: Values, depth: int) -> Iterator[Step]:
        workflow = self._documents[path]
        jobs = {name: table(job) for name, job in table(workflow.get("jobs")).items()}
        for name, job in jobs.items():
            values = {**inputs, **_matrix(job)}
            values |= _named("env", table(workflow.get("env")) | table(job.get("env")), values)
            machines = " ".join(one for each in words(job.get("runs-on")) for one in _variants(each, values)).lower()
            systems = frozenset(re.findall("windows|macos", machines))
            title = f"{outer.job} / {name}" if outer.job else name
            step = self._under(job, outer._replace(path=path, job=title, systems=systems), values)
            for needed in _waited_for(name, jobs):
                step = step.limited(self._reach(jobs[needed], inputs), f"it needs the job {needed}, which runs less")
            uses = word(job.get("uses"))
            if uses.startswith("./") and self._may_call(depth):
                called = paths.join("", uses)
                declared = table(table(self._documents[called].get("on")).get("workflow_call")).get("inputs")
                yield from self._workflow(called, step, _inputs(declared, job.get("with"), values), depth + 1)
            elif uses:
                yield step._replace(uses=uses, line=line_of(uses))
            defaults = table(table(workflow.get("defaults")).get("run")) | table(table(job.get("defaults")).get("run"))
            yield from self._steps([defaults | table(each) for each in listed(job.get("steps"))], step, values, depth)

    def _steps(self, listing: list[dict[str, Any]], outer: Step, values: Values, depth: int) -> Iterator[Step]:
        for index, each in enumerate(listing):
            if each.get("continue-on-error") and _is_answered_for(word(each.get("id")), listing[index + 1 :]):
                each = {**each, "continue-on-error": "false"}
            run, uses, given = word(each.get("run")), word(each.get("uses")), table(each.get("with"))
            step = self._under(each, outer, values)._replace(line=line_of(run or uses))
            if uses.startswith("./") and self._may_call(depth):
                names = [paths.join(uses, name) for name in ("action.yml", "action.yaml")]
                action = self._documents[names[0]] or self._documents[names[1]]
                inner = [table(one) for one in listed(table(action.get("runs")).get("steps"))]
                found = self._steps(inner, step, _inputs(action.get("inputs"), given, values), depth + 1)
                yield from (one._replace(line=step.line) for one in found)
                continue
            if uses:  # an action may run a command that it is given, to retry it or to give it a display
                yield step._replace(uses=" ".join([uses, *words(given.get("args")), *words(given.get("extra_args"))]))
                run = "\n".join(word(given.get(key)) for key in ("run", "command", "cmd", "script")).strip()
                run = f"cargo {run}" if "/cargo@" in uses else "" if "github-script" in uses else run
            shell = word(each.get("shell"))
            step = step._replace(
                has_pipefail=shell in ("bash", "pwsh", "powershell") or "pipefail" in shell,
                stops_at_errors="{0}" not in shell or bool(re.search(r" -[a-z]*e", shell)),
            )
            for folder in _variants(word(each.get("working-directory")), values) if run else ():
                here = step._replace(folder=paths.join("", folder.removeprefix("$X").lstrip("/")))
                yield from (here._replace(script=script) for script in _variants(run, values))

    def _may_call(self, depth: int) -> bool:
        self._calls += 1
        return depth < DEEPEST and self._calls < _MOST_CALLS

    def _under(self, settings: dict[str, Any], step: Step, values: Values) -> Step:
        """The step as the `if` and `continue-on-error` of a job or a step leave it."""
        step = step.limited(self._reach(settings, values), f"it has `if: {word(settings.get('if'))}`")
        may_fail = _truth(word(settings.get("continue-on-error")) or "false", values)
        return step.excused("it has `continue-on-error`") if may_fail else step

    def _reach(self, settings: dict[str, Any], values: Values) -> Reach:
        condition = word(settings.get("if"))
        is_for_tags = _truth(_ON_A_TAG.sub("false", condition), values) is False and bool(condition)
        running = (
            min(reach, Reach.SOMETIMES) if is_for_tags else reach
            for event, reach in self._events.items()
            if not condition or _truth(condition, {**values, "github.event_name": [event]}) is not False
        )
        return max(running, default=Reach.NEVER)


def _waited_for(name: str, jobs: Mapping[str, dict[str, Any]]) -> list[str]:
    """A job is skipped with any that it needs, unless its condition asks how those ended."""
    found = [name]
    for each in found:
        if not re.search(r"always\(|cancelled\(|failure\(", word(jobs[each].get("if"))):
            found += [needed for needed in words(jobs[each].get("needs")) if needed in jobs and needed not in found]
    return found[1:]


def _is_answered_for(step_id: str, later: list[dict[str, Any]]) -> bool:
    """A step may fail for now if a later one looks at its outcome, and then fails or tries again."""
    for each in later if step_id else ():
        run = word(each.get("run")) + word(table(each.get("with")).get("script"))
        looks = f"steps.{step_id}.outcome" in " ".join(
            [run, word(each.get("if")), *words([*table(each.get("env")).values()])]
        )
        if looks and not each.get("continue-on-error") and re.search(r"exit +[1-9$]|\bfalse\b|setFailed|test", run):
            return True
    return False
