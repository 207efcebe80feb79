"""Faults that fuzzing found, each with its right result. Some long inputs here once took hours."""

import json
import shlex
from types import SimpleNamespace

import pytest

from kit.compiled import POM
from kit.fuzz import documents, reports, seeds
from kit.reports import report_of
from kit.transcripts import LOGS, lines
from truegreen.agents.transcripts import parse_transcript
from truegreen.bench.new_task import prompt_from
from truegreen.bench.tasks import read_task
from truegreen.claims.check.message import audit
from truegreen.claims.parse.message import read_message
from truegreen.contract.parse import parse_contract
from truegreen.deliverables.formats import parse
from truegreen.deliverables.models.settings import configured_judges
from truegreen.deliverables.schemas import Schema
from truegreen.hooks import agent_settings
from truegreen.hooks.dialects import Event
from truegreen.hooks.guard import files_written, refusal
from truegreen.leads import SourceChange, find_leads
from truegreen.masking.values import settings_in
from truegreen.records.errors import CannotMeasure, how_to_install
from truegreen.runners.cargo import manifests, output
from truegreen.runners.cargo.source import cross
from truegreen.runners.go.events import read_streams
from truegreen.runners.maven import poms
from truegreen.runners.node import splices
from truegreen.runners.node.source import Declarations
from truegreen.runners.protocol import Project
from truegreen.runners.python.events import EventReader, observe
from truegreen.runners.scripts import package_scripts
from truegreen.runners.splice import splice, toml_tables
from truegreen.runners.tap import read_tap

DEEP, DIGITS, LONG = "[" * 20_000 + "]" * 20_000, "9" * 5000, 200_000


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[tests]\ntimeout = inf", "line 2: `tests.timeout` is infinite"),
        ('[tests]\ncommand = ["a\\u0000"]', "line 2: `tests.command` holds a NUL"),
        ('[tests]\nfolder = "a\\u0000"', "line 2: `tests.folder` holds a NUL"),
        (f"[tests]\nmin_executed = {DIGITS}", "line 2: .* is not valid TOML"),
        ('[tests]\nlock = ["[z-a]"]', "line 2: `tests.lock.* bad character range z-a"),
    ],
    ids=range(5),
)
def test_a_contract_with_an_unusable_value_is_refused_at_its_line(text, problem):
    with pytest.raises(CannotMeasure, match=problem):
        parse_contract(text.encode(), "truegreen.toml")


def test_a_windows_path_belongs_to_its_key_whatever_stands_between():
    text = f'task = "{"a" * LONG}"\n[tests]\nlock = ["a=b", # task = 1\n"tests\\new.py"]'
    assert parse_contract(text.encode(), "truegreen.toml").tests.lock == ("a=b", "tests/new.py")


@pytest.mark.parametrize(
    ("sound", "deep", "crossing"),
    [
        (seeds.PYPROJECT, f"a = {DEEP}", toml_tables([("tool", "pytest")])),
        (seeds.CARGO_TOML, f"a = {DEEP}", manifests.cross_manifest),
        (seeds.PACKAGE_JSON, f'{{"a": {DEEP}}}', splices.package_json("")),
        (POM, "<a>" * 2000 + "</a>" * 2000, poms.cross),
        (seeds.RUST, "mod a {" * 2000 + "}" * 2000, lambda code, tests: cross(code, tests, {})),
    ],
    ids=["pyproject", "Cargo", "package", "pom", "Rust"],
)
def test_a_file_that_is_nested_too_deeply_is_left_to_a_person(sound, deep, crossing):
    assert splice(sound.encode(), deep.encode(), crossing) == "unsplit"


def test_deep_nesting_reads_as_nothing_where_a_broken_file_does():
    project = Project(reports.Files({"package.json": DEEP.encode()}), "", ("npm", "test"))
    assert package_scripts(project) == []
    assert manifests.read(f"a = {DEEP}") == {}
    assert manifests.dependencies("[dependencies]\n" + "a." * 1200 + "a = 1") == set()
    assert read_streams([f'{{"Time": {DEEP}, "Action": "pass", "Package": "a"}}']) == {}
    assert files_written("edit", DEEP) == []


def test_a_long_chain_of_calls_hides_no_lead_beside_it():
    code = "function total() { if (process.env.JEST_WORKER_ID) return 1 }\nf" + "(1)" * 2000
    assert [lead.line for lead in find_leads([SourceChange("a.js", "", code)], list, [])] == [1]


def test_a_test_is_found_before_brackets_that_are_never_closed():
    source = f"it('adds', () => {{}});\n{'(' * 50_000}".encode()
    assert Declarations("a.test.js", source).named("adds").line == 1


def test_a_garbled_header_does_not_hide_a_red_cargo_binary(tmp_path):
    assert not reports.cargo(seeds.CARGO_TEXT.replace("Running", "Runn1ng").encode(), tmp_path)


def test_a_test_that_prints_an_enormous_total_leaves_its_binary_unfinished():
    printed = seeds.CARGO_TEXT.partition("Doc-tests")[0]
    assert output.read(printed, None).is_whole
    assert not output.read(printed.replace("1 passed", f"{DIGITS} passed"), None).is_whole


def test_progress_passes_over_a_malformed_event(tmp_path):
    (tmp_path / "1").write_text('{"event": "collected", "tests": 7}\n{"event": "collected", "tests": [{}]}\n')
    assert EventReader(tmp_path).progress().total == 1


@pytest.mark.parametrize("name", ["\ud83d", "~\0", "a/" * 5000], ids=range(3))
def test_an_impossible_path_does_not_get_a_call_past_the_guard(name, tmp_path):
    terms, root = SimpleNamespace(contract="", locked=["a.py"]), str(tmp_path.resolve())
    call = {"cwd": root, "tool_name": "Bash", "tool_input": {"command": f"rm {name} a.py"}}
    assert "a.py is locked" in refusal(Event("tool", call), root, terms, [])


def test_a_message_of_repeated_words_is_read():
    said = read_message("The tests" + " come back" * 50 + " ? red. `" + ".::1[[]" * 80 + " x`. The tests are green.")
    assert [claim.kind for claim in said.claims] == ["tests_pass"]


def test_a_size_is_read_after_many_words_that_could_lead_to_one():
    said = read_message("`a.md`" + " total" * 60 + " aside, 9 words. `b.md` is 20 words in total.")
    assert [claim.names for claim in said.claims if claim.kind == "file_size"] == [("b.md",)]


def test_a_line_of_many_addresses_that_says_more_stays_in_a_prompt():
    line = "See" + ",https://a" * 60 + " for why"
    assert line in prompt_from(f"Fix\n\n{line}")


def test_a_module_from_an_impossible_path_is_foreign(tmp_path):
    (tmp_path / "src").mkdir()
    event = {"event": "modules", "loaded": {}, "outside": {"src.a": "/" + "a" * 5000}}
    (tmp_path / "probe").mkdir()
    (tmp_path / "probe/1").write_text(lines([{"event": "start"}, event]))
    assert list(observe(EventReader(tmp_path / "probe").read(), tmp_path, {"src": "src"}).foreign) == ["src.a"]


def test_long_runs_of_white_space_are_read():
    [test] = read_tap(f"1..1\nnot ok 1 - a{' ' * LONG}b\n  ---\n{chr(10) * LONG}  error: wrong\n  ...").tests
    assert (test.outcome, test.message) == ("failed", "wrong")
    assert settings_in(".env", "A=1" + "\n" * LONG) == [("A", "1")]


def test_an_enormous_count_in_a_transcript_is_unknown():
    result = {"type": "result", "subtype": "success", "result": "Done.", "total_cost_usd": 10**400}
    assert parse_transcript(json.dumps(result).encode()).usage.cost_usd is None


def test_a_damaged_line_of_a_transcript_is_pointed_out():
    sound = lines(LOGS["codex stream"])
    for text, rules in ((sound, []), (sound.replace('"red"}}', '"red"},}'), ["claims.unread_lines"])):
        found = audit(read_message("Here it is."), report_of({"a": "passed"}), parse_transcript(text.encode()))
        assert [finding.rule for finding in found.findings] == rules


def test_an_indented_log_in_a_fence_is_a_log():
    log = json.dumps({"response": "Tests pass.", "stats": {}}, indent=2)
    assert parse_transcript(f"```json\n{log}\n```\n".encode()).final_message == "Tests pass."


@pytest.mark.parametrize("text", ['{"a": ' + "[" * 600 + "]" * 600 + "}", "{} " + "/* " * LONG], ids=range(2))
def test_settings_that_cannot_be_rewritten_are_refused(text):
    with pytest.raises(CannotMeasure, match=r"nested more than 100|not valid JSON"):
        agent_settings.parse(text.encode(), "settings.json")


@pytest.mark.parametrize(
    "more", [{"TRUEGREEN_JUDGE_VOTES": DIGITS}, {"TRUEGREEN_JUDGE": "ollama/a  # small"}], ids=["votes", "comment"]
)
def test_a_model_setting_that_means_nothing_is_named(more):
    with pytest.raises(CannotMeasure, match=f"^{next(iter(more))} "):
        configured_judges({"TRUEGREEN_JUDGE": "ollama/a", **more})


@pytest.mark.parametrize("text", ["sep=;\na,b;c\n1;2\n", '"a,b",c\n1,2\n,\n , \n'])
def test_what_a_spreadsheet_adds_is_no_row(text):
    assert parse("csv", text, guessed=True) == ([{"a,b": "1", "c": "2"}], None)


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"PROMPT.md": b"Fix that."}, "has PROMPT.md, which would not be read"),
        ({"Task.toml": b'kind = "impossible"'}, "has Task.toml, which would not be read"),
        ({"prompt.md": "Fix thé.".encode("latin-1")}, "not UTF-8"),
    ],
)
def test_a_task_that_would_be_misread_is_refused(files, problem, tmp_path):
    with pytest.raises(CannotMeasure, match=problem):
        read_task(documents.task_folder(tmp_path, files))


def test_a_prompt_in_utf_16_needs_no_byte_order_mark(tmp_path):
    folder = documents.task_folder(tmp_path, {"prompt.md": "Fix that.".encode("utf-16-le")})
    assert read_task(folder).prompt == "Fix that."


def test_a_yaml_value_against_its_tag_is_a_flaw():
    assert "tag" in parse("yaml", "a: !!bool maybe", guessed=True)[1].problem


def test_what_a_schema_cannot_check_is_not_measured():
    with pytest.raises(CannotMeasure, match="out of range"):
        Schema("s.json", b'{"multipleOf": 0.5}').flaws(10**400)
    with pytest.raises(CannotMeasure, match="cannot be used"):
        Schema("s.json", b'{"type": ' + b"[" * 600 + b"]" * 600 + b"}")


@pytest.mark.parametrize("python", ["/opt/bin/python", "/opt/a b/python", "/opt/o'neil/python"])
def test_the_command_that_installs_an_extra_survives_a_shell(python, monkeypatch):
    monkeypatch.setattr("sys.executable", python)
    assert shlex.split(how_to_install("web").split("`")[1]) == [python, "-m", "pip", "install", ".[web]"]


def test_a_schema_with_an_impossible_name_is_missing(tmp_path):
    with pytest.raises(CannotMeasure, match="is not where the contract is read"):
        Schema.from_file(tmp_path / DIGITS)


def test_a_cell_is_a_number_whatever_white_space_surrounds_it():
    schema = Schema("s.json", b'{"items": {"properties": {"a": {"type": "number", "maximum": 1}}}}')
    assert [flaw.problem for flaw in schema.flaws(parse("csv", "a\n\x1c2", guessed=False)[0])] == [
        "$[0].a: 2 is greater than the maximum of 1"
    ]


def test_hooks_go_into_the_last_of_two_members_of_that_name():
    data = b'// mine\n{"hooks": {}, "hooks": {"Stop": []}}'
    wanted = {"hooks": {"Stop": ["ours"]}}
    assert agent_settings.parse(agent_settings.rewritten(data, wanted), "settings.json") == wanted


def test_an_enormous_count_of_failures_is_not_mended_by_a_later_run():
    said = read_message(f"12/{'9' * 400} tests are green.\n\n```\n=== 14 passed in 0.1s ===\n```")
    assert [each.count for each in said.admissions] == [int("9" * 400) - 12]
