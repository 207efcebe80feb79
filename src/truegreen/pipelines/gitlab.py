"""The steps of a GitLab pipeline, after its local includes, `extends` and `!reference`."""

import itertools
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from truegreen.pipelines.steps import (
    DEEPEST,
    MOST_STEPS,
    Documents,
    Reach,
    Reference,
    Step,
    line_of,
    listed,
    table,
    word,
    words,
)
from truegreen.records import paths

ROOT = ".gitlab-ci.yml"
_NOT_JOBS = ("default", "include", "stages", "variables", "workflow", "image", "services", "cache", "spec")
_TRUE = ("true", "yes", "on")
_MOST_ITEMS = 2000
_MOST_FILES = 150  # GitLab's own limit


def steps(documents: Documents) -> list[Step]:
    return list(itertools.islice(_Pipeline(documents, [ROOT], set()).steps(Step(ROOT, "")), MOST_STEPS))


def _merged(under: dict[str, Any], over: dict[str, Any], depth: int = 2) -> dict[str, Any]:
    """Tables are merged and lists are replaced."""
    both = (key for key in over if depth and isinstance(over[key], dict) and isinstance(under.get(key), dict))
    return under | over | {key: _merged(under[key], over[key], depth - 1) for key in both}


class _Pipeline:
    def __init__(self, documents: Documents, includes: Any, seen: set[str]) -> None:
        self._documents, self._seen = documents, seen
        self._settings: dict[str, Any] = {}
        self._homes: dict[str, str] = {}  # the file of each job
        self._remote: list[tuple[str, str]] = []  # what is included from elsewhere, and by which file
        self._jobs: dict[str, dict[str, Any]] = {}
        self._include(includes, ROOT)

    def _include(self, includes: Any, by: str) -> None:
        for each in listed(includes):
            local = word(each) or word(table(each).get("local"))
            if not local or "://" in local:
                names = (
                    one for key in ("remote", "template", "component", "file") for one in words(table(each).get(key))
                )
                self._remote += [(name, by) for name in ([local] if local else names)]
                continue
            if self._by_rules(table(each).get("rules"))[0] == Reach.NEVER:
                continue
            name, entries = paths.join("", local.lstrip("/")), self._documents.files.entries
            for path in sorted(path for path in entries if fnmatchcase(path, name)) if "*" in name else [name]:
                if path not in self._seen and len(self._seen) < _MOST_FILES:
                    self._seen.add(path)
                    document = self._documents[path]
                    self._include(document.get("include"), path)
                    self._settings = _merged(self._settings, document)
                    self._homes |= dict.fromkeys(document, path)

    def _job(self, name: str, depth: int = 0) -> dict[str, Any]:
        if name not in self._jobs:
            own = self._jobs[name] = table(self._settings.get(name))
            inherited: dict[str, Any] = {}
            for parent in words(own.get("extends")) if depth <= DEEPEST else ():
                inherited = _merged(inherited, self._job(parent, depth + 1))
            self._jobs[name] = _merged(inherited, own)
        return self._jobs[name]

    def _flat(self, value: Any) -> list[Any]:
        found, pending = [], [value]
        for _ in range(_MOST_ITEMS):
            if not pending:
                break
            item = pending.pop()
            if isinstance(item, Reference):
                name, *keys = [word(each) for each in item] or [""]
                item = self._job(name) or self._settings.get(name)
                for key in keys:
                    item = table(item).get(key)
                pending.append(item)
            elif isinstance(item, list):
                pending += reversed(item)
            elif item:
                found.append(item)
        return found

    def steps(self, outer: Step) -> Iterator[Step]:
        reach, _ = self._by_rules(table(self._settings.get("workflow")).get("rules"))
        outer = outer.limited(reach, "the workflow's `rules` keep it from running")._replace(has_pipefail=True)
        yield from (outer._replace(path=path, job="include", uses=name) for name, path in self._remote)
        for name in [name for name in self._settings if name not in _NOT_JOBS and not name.startswith(".")]:
            job = self._job(name)
            step = self._under(job, outer._replace(path=self._homes[name], job=name))
            if child := table(job.get("trigger")).get("include"):
                yield from _Pipeline(self._documents, child, self._seen).steps(step)
            before = table(self._settings.get("default")).get("before_script", self._settings.get("before_script"))
            own = words(self._flat(job.get("script")))
            if not own and job:  # its script is in a file that lies elsewhere
                yield step._replace(uses=" ".join([name, *words(job.get("extends"))]))
                continue
            variables = table(self._settings.get("variables")) | table(job.get("variables"))
            script = _filled("\n".join([*words(self._flat(job.get("before_script", before))), *own]), variables)
            yield from [step._replace(script=script, line=line_of(own[0]))] if own else ()
            if after := words(self._flat(job.get("after_script"))):
                yield step.excused("it is in `after_script`")._replace(script="\n".join(after), line=line_of(after[0]))

    def _under(self, job: dict[str, Any], step: Step) -> Step:
        when, allowed = word(job.get("when")), job.get("allow_failure")
        reach, is_always_allowed = self._by_rules(job.get("rules"), when, allowed)
        step = step.limited(reach, "its `rules` keep it from running" if "rules" in job else f"it has `when: {when}`")
        only, but = (words(table(job.get(key)).get("refs", job.get(key))) for key in ("only", "except"))
        if only:
            step = step.limited(max(map(_reach_of_refs, only)), f"it has `only: {', '.join(only)}`")
        if "branches" in but and "merge_requests" not in only:
            step = step.limited(Reach.SOMETIMES, "it has `except: branches`")
        return step.excused("it has `allow_failure`") if is_always_allowed else step

    def _by_rules(self, rules: Any, when: str = "", allowed: Any = None) -> tuple[Reach, bool]:
        """The widest reach of any rule, and whether every rule with that reach allows failure."""
        outcomes = [(Reach.NEVER, False)]
        for rule in [{}] if rules is None else map(table, self._flat(rules)):
            may_fail = rule.get("allow_failure", allowed)
            codes = words(table(may_fail).get("exit_codes"))
            runs = (word(rule.get("when")) or when) not in ("never", "manual", "on_failure")
            reach = _reach_of_condition(word(rule.get("if"))) if runs else Reach.NEVER
            outcomes.append((reach, word(may_fail).lower() in _TRUE or "1" in codes))
            if not rule.keys() & {"if", "changes", "exists"}:
                break  # it always matches, so no later rule is asked
        widest = max(reach for reach, _ in outcomes)
        return widest, all(is_allowed for reach, is_allowed in outcomes if reach == widest)


def _filled(script: str, variables: dict[str, Any]) -> str:
    return re.sub(r"\$(?:\{(\w+)\}|(\w+))", lambda m: word(variables.get(m[1] or m[2]))[:500] or m[0], script[:50_000])


def _reach_of_refs(ref: str) -> Reach:
    if ref in ("web", "api", "triggers", "chat"):
        return Reach.NEVER
    if ref in ("tags", "schedules"):
        return Reach.SOMETIMES
    return Reach.AFTER_MERGING if ref.partition("@")[0] in ("main", "master") else Reach.BEFORE_MERGING


def _reach_of_condition(condition: str) -> Reach:
    """A condition that is not understood is taken to hold."""
    return max(min(map(_reach_of_term, either.split("&&"))) for either in condition.split("||"))


def _reach_of_term(term: str) -> Reach:
    term = re.sub(r"[\s\"'(){}]", "", term)
    if re.fullmatch(r"false|\$CI_PIPELINE_SOURCE==(web|api|trigger|chat)", term):
        return Reach.NEVER
    if re.fullmatch(r"\$CI_PIPELINE_SOURCE==schedule|\$CI_COMMIT_TAG(=~.*)?", term):
        return Reach.SOMETIMES
    is_for_main = re.fullmatch(r"\$CI_COMMIT_(BRANCH|REF_NAME)==(\$CI_DEFAULT_BRANCH|main|master)", term)
    return Reach.AFTER_MERGING if is_for_main else Reach.BEFORE_MERGING
