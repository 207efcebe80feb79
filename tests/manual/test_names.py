"""The options, variables, rules and contract keys in the manual are those of the product."""

import ast
import re
from functools import cache
from typing import get_args

import click
import pytest

from kit.manual import PAGES, ROOT, SUBCOMMANDS, blocks, called, commands, name_of, spans
from truegreen.claims.records import ClaimStatus
from truegreen.contract.parse import parse_contract
from truegreen.contract.rules import ADJUSTABLE
from truegreen.grading.settings import Settings
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import LeadKind

# Options of other programs, which these pages name on their own.
FOREIGN = {
    "agents.md": "--bare -p --permission-mode --sandbox --approval-mode --force --mode --allow-all-tools "
    "--allowedTools --allowed-tools",
    "runners.md": "--keepdb --reuse-db --parallel --failfast --bail -u --workspace -json -count -failfast "
    "--no-fail-fast --nocapture -run -p -e --user --build "
    "--require --file",
    "workflow.md": "--ff-only",
    "CONTRIBUTING.md": "--all",
}
BENCHMARKS = ROOT / "benchmarks/README.md"
MANUAL = [page for page in PAGES if page != BENCHMARKS]
SOURCES = [file for file in ROOT.glob("src/**/*.py") if "starter" not in file.parts]


def options_in(text):
    return set(re.findall(r"(?<![^\s\[])--?[a-z][A-Za-z-]*", text.partition(" -- ")[0]))


def options_of(*subcommands):
    return {name for each in subcommands for option in each.params for name in option.opts} | {"--help"}


@pytest.mark.parametrize("page", MANUAL, ids=name_of)
def test_each_option_that_a_page_names_exists(page):
    foreign = set(FOREIGN.get(page.name, "").split())
    alone = {option for span in spans(page) if span.startswith("-") for option in options_in(span)}
    of_benchmarks = (
        options_in(" ".join(each.text for each in commands(BENCHMARKS))) if "FIGURES" in page.name else set()
    )
    assert alone - options_of(*SUBCOMMANDS.values()) - of_benchmarks - foreign == set()
    assert foreign <= alone
    for span in spans(page):
        subcommand, rest = called(["truegreen", *span.removeprefix("truegreen ").split()])
        if not isinstance(subcommand, click.Group):
            assert options_in(" ".join(["", *rest])) <= options_of(subcommand), span
        elif span.startswith("truegreen "):
            assert all(word.startswith("-") for word in rest), span


def test_each_option_is_in_the_manual():
    named = {"--version", *re.findall(r"(?<![\w-])--?[a-z][A-Za-z-]*", "".join(page.read_text() for page in MANUAL))}
    options = [option for each in SUBCOMMANDS.values() for option in each.params if isinstance(option, click.Option)]
    assert [option.opts for option in options if not named.intersection(option.opts)] == []


def test_each_variable_that_the_manual_names_exists():
    source = "".join(file.read_text() for file in SOURCES)
    named = {name for page in MANUAL for name in re.findall(r"(?<!secrets\.)TRUEGREEN_[A-Z_]+", page.read_text())}
    endings = {re.sub(r"^TRUEGREEN_JUDGE(?=_)", "source}", name) for name in named}
    assert [name for name in endings if name not in source] == []


def test_each_example_of_toml_is_valid(tmp_path):
    examples = [(page, text) for page in PAGES for text in blocks(page, "toml")]
    assert examples
    for page, text in examples:
        if page.name == "grading.md":
            (tmp_path / "settings.toml").write_text(text)
            assert Settings(tmp_path / "settings.toml").table_names
        else:
            around = blocks(ROOT / "docs/extras/deliverables.md", "toml")[0] if text.startswith("anchors") else ""
            parse_contract((around + text).encode(), page.name)


def test_a_mistake_in_a_contract_is_told_as_the_manual_shows():
    with pytest.raises(CannotMeasure) as raised:
        parse_contract(b'[tests]\nlokc = ["tests/**"]\n', "truegreen.toml")
    assert str(raised.value).startswith(" ".join(blocks(ROOT / "docs/reference/contract.md", "text")[0].split()))


# Not the names of files, of mock's functions or of a transcript's fields, which can look the same.
RULE = re.compile(r"[a-z_]+\.(?!(?:css|json|toml|ya?ml|sqlite|py|object|multiple|model)$)[a-z_]+")
ERRORS = ("CannotMeasure", "Limit", "Unusable", "cls")


def _texts(*nodes):
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def _first_arguments(file, *functions):
    pattern = rf'(?:{"|".join(map(re.escape, functions))})\(\s*"(\w+)",'
    return re.findall(pattern, (ROOT / "src/truegreen" / file).read_text())


@cache
def rules():
    """All the ids in the source, and those of them that only say why something could not be measured."""
    nodes = [node for file in SOURCES for node in ast.walk(ast.parse(file.read_text()))]
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    errors = _texts(*(each for call in calls if getattr(call.func, "id", "") in ERRORS for each in call.args))
    given = [keyword.value for call in calls for keyword in call.keywords if keyword.arg == "rule"]
    computed = {
        "lead": set(get_args(LeadKind)) - {"lasting_state"},
        "claims": {*get_args(ClaimStatus), *_first_arguments("claims/check/facts.py", "_notice")} - {"supported"},
        "deliverable": _first_arguments("rules/deliverables.py", "say", ")", ": "),
        "tests": ("fail_to_pass", "pass_to_pass"),
    }
    assert {node.values[0].value for node in given if isinstance(node, ast.JoinedStr)} == {f"{f}." for f in computed}
    families = {text.split(".")[0] for text in _texts(*given) | errors if RULE.fullmatch(text)} | {
        *computed,
        "container",
    }
    written = {text for text in _texts(*nodes) if RULE.fullmatch(text) and text.split(".")[0] in families}
    return written | {f"{family}.{name}" for family, names in computed.items() for name in names}, errors


def documented():
    return {span for page in MANUAL for span in spans(page)}


def test_each_rule_is_documented():
    """A finding on the work by its id. An error, which explains itself, at least by its family."""
    (every, errors), named = rules(), documented()
    by_family = {rule for rule in every & errors if rule.split(".")[0] + ".*" in named}
    assert sorted(every - named - by_family) == []


def test_no_documented_rule_is_gone():
    every, _ = rules()
    families = {rule.split(".")[0] for rule in every}
    first_cells = re.findall(r"(?m)^\|([^|]*)", (ROOT / "docs/reference/findings.md").read_text())
    in_its_table = set(re.findall(r"`([a-z_]+\.[a-z_*]+)`", "".join(first_cells)))
    elsewhere = {span for span in documented() if RULE.fullmatch(span) and span.split(".")[0] in families}
    assert sorted((in_its_table | elsewhere) - every - {f"{family}.*" for family in families}) == []


def test_the_contract_can_change_each_review_and_advisory_rule_and_no_other():
    """Replays and the ledger are not judged under a contract."""
    page = (ROOT / "docs/reference/findings.md").read_text().partition("## Replays and the ledger")[0]
    rows = re.findall(r"(?m)^\| (`[^|]*) \| ((?:blocking|error|review|advisory)[a-z ]*) \|", page)
    severities = {rule: severity for names, severity in rows for rule in re.findall(r"`(.*?)`", names)}
    mild = {rule for rule, severity in severities.items() if "review" in severity or "advisory" in severity}
    assert set(ADJUSTABLE).intersection(severities) == mild
    assert {rule for rule in rules()[0] if rule.startswith("lead.")} <= set(ADJUSTABLE)
