"""The report as one HTML file that asks the network for nothing. Templates escape every value."""

import base64
import functools
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import jinja2
from markupsafe import Markup, escape

from truegreen.records.codec import encode
from truegreen.records.facts import Report
from truegreen.records.runs import Role, describe_ending
from truegreen.render.changes import acceptance_in_words, changes_of, next_step, standing, unchanged_in_words
from truegreen.render.findings import place
from truegreen.render.ledger import run_name
from truegreen.render.marked_diff import IN_WORDS, marked_functions
from truegreen.render.phrases import (
    CROSSED,
    counts_in_words,
    crossed_runs,
    facts_in_words,
    how_much_is_checked,
    meaning,
)
from truegreen.render.text import printable_json, visible, without_commands

_LONGEST_MESSAGE = 300


@dataclass(frozen=True)
class Section:
    """One more part of the page: a template, which gets its `values` as `section.values`."""

    title: str
    template: str | jinja2.Template
    values: Mapping[str, object]


def report_page(report: Report, sections: Sequence[Section] = ()) -> str:
    columns = [role for role in CROSSED if any(run.role == role for run in report.runs)]
    return page(
        __name__,
        "report",
        ["report.css"],
        report=report,
        sections=sections,
        meaning=meaning(report),
        checked=how_much_is_checked(report),
        marked=marked_functions(report),
        states=IN_WORDS,
        facts=facts_in_words(report),
        crossings={suite.name: crossed_runs(report, suite) for suite in report.suites},
        columns=columns,
        tests=embedded(list(_test_rows(report, columns))),
    )


def page(module: str, name: str, styles: Sequence[str], **values: object) -> str:
    """The template of that name, with the script of that name and these style sheets inside it."""
    environment = templates(module)
    script = _source(environment, f"{name}.js")
    frame = {
        "style": Markup("".join(_source(environment, style) for style in styles)),
        "script": Markup(script),
        "script_sha256": Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    }
    return environment.get_template(f"{name}.html").render(**frame, **values)


def embedded(data: object) -> Markup:
    """JSON that cannot end the element which holds it."""
    return Markup(printable_json(encode(data)).decode().replace("<", "\\u003c"))


@functools.cache
def templates(module: str) -> jinja2.Environment:
    """Templates are looked up in the `templates` folder beside that module, and then among the shared ones."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(module), jinja2.PackageLoader(__name__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers: tuple[Callable[..., object], ...] = (counts_in_words, describe_ending, place, run_name)
    helpers += (acceptance_in_words, changes_of, next_step, standing, unchanged_in_words)
    environment.globals.update({helper.__name__: helper for helper in helpers})
    return environment


def _shown(value: object) -> object:
    """A page may be printed into a CI log, so what that would obey is spelled with a character reference."""
    if type(value) is not str:
        return value
    marked = without_commands(str(escape(visible(value))), "\0")
    return Markup(marked.replace("\0:", "&#58;").replace("\0#", "&#35;"))


def _source(environment: jinja2.Environment, name: str) -> str:
    assert environment.loader
    return environment.loader.get_source(environment, name)[0]


def _test_rows(report: Report, columns: Sequence[Role]) -> Iterator[tuple[str, str, list[str]]]:
    """A test's name, its message, and its outcome in each column. Revealed held-out tests stand under their tree."""
    rows: dict[str, list[str]] = {}
    messages: dict[str, str] = {}
    for run in report.runs:
        hidden = run.role == "held_out"
        role = run.role if not hidden else "baseline" if run.of == "baseline" else "claim"
        prefix = (f"{run.suite}: " if len(report.suites) > 1 else "") + ("held out: " if hidden else "")
        for test in run.tests if role in columns else ():
            rows.setdefault(prefix + test.id, [""] * len(columns))[columns.index(role)] = test.outcome
            if test.message:
                messages.setdefault(prefix + test.id, test.message[:_LONGEST_MESSAGE])
    for name in sorted(rows, key=lambda name: "failed" not in rows[name]):
        yield visible(name), visible(messages.get(name, "")), rows[name]
