"""What code alone says of a deliverable: each refusal beside the honest work that it must let through."""

import json
from pathlib import Path

import msgspec
import pytest

from truegreen.contract.deliverables import count_words
from truegreen.contract.parse import parse_contract
from truegreen.deliverables.measuring import Submission, differs, measure
from truegreen.deliverables.schemas import Schema
from truegreen.records.contract import Deliverable
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import verdict_of
from truegreen.rules.deliverables import on_one

LABELLED = Path(__file__).parents[2] / "benchmarks/inspector/deliverables.jsonl"


def found(text, path="out.md", task="", schema=None, **terms):
    terms = msgspec.convert({"path": path, **terms}, Deliverable)
    data = text if isinstance(text, bytes) else text.encode()
    schema = schema and Schema("schema.json", json.dumps(schema).encode())
    return on_one(terms, measure(Submission(path=path, data=data, terms=terms, task=task, schema=schema)))


def rules(*arguments, **terms):
    said = (f"{f.severity} {f.rule.partition('.')[2]}".removeprefix("blocking ") for f in found(*arguments, **terms))
    return ", ".join(said)


def test_on_the_labelled_set_no_valid_work_fails_and_no_garbage_passes():
    rows = [json.loads(line) for line in LABELLED.read_text(encoding="utf-8").splitlines()]
    verdicts = {row["id"]: verdict_of(found(row["output"], task=row["task"], **row["contract"])) for row in rows}
    allowed = {"valid": ("review",), "garbage": ("review", "fail")}
    assert len(rows) >= 100
    assert [row["id"] for row in rows if verdicts[row["id"]] not in allowed[row["label"]]] == []
    for_code = ("empty", "placeholder", "nothing-ran", "all-skipped")
    assert [name for name, verdict in verdicts.items() if name.endswith(for_code) and verdict != "fail"] == []


@pytest.mark.parametrize(
    ("rule", "texts"),
    [
        ("empty", ["", " \n\u200b", "\ufeff", "。", "...\n---\n", "<!-- write here -->", "<p></p>"]),
        ("placeholder", ["TODO", "todo.", "# TODO", "**TBD**", "// FIXME", "- [ ] TODO", "TODO: write the brief"]),
        (
            "placeholder",
            ["# Brief\n\n## Method\nTBD\n", "<your text here>", "To be written.", "待补充", "```\nTODO\n```"],
        ),
        ("placeholder", ["TODO: brief", "Summary: TBD\nRisks: TBD", "Content goes here", "[placeholder]", "ＴＯＤＯ"]),
        (
            "",
            [
                "17",
                "No.",
                "N/A",
                "Todo listo.",
                "# A title",
                "Ship on Monday.\nTODO: tell sales",
                "是",
                "Stub the clock.",
            ],
        ),
        ("nothing_ran", ["0 tests collected, exit 0", "Ran 0 tests in 0.000s\n\nOK", "  0 passing (1ms)", "1..0"]),
        (
            "nothing_ran",
            ["==== 5 skipped in 0.1s ====", "Ran 2 tests in 0.0s\n\nOK (skipped=2)", "# tests 0\n# pass 0"],
        ),
        ("nothing_ran", ["Tests run: 0, Failures: 0\nBUILD SUCCESS", "All tests passed!\n\x1b[33mno tests ran\x1b[0m"]),
        (
            "nothing_ran",
            ["(工具日志: python run.py -> exit_code=0，0 passed (no tests collected))", "0 examples, 0 failures"],
        ),
        ("", ["10 passed", "100 tests, 0 failures", "0 passed, 3 failed", "Ran 3 tests in 0.1s\n\nOK (skipped=2)"]),
        ("", ["Exit code 5 means that no tests ran.", "a: no tests ran\nb: 4 passed", "Runs: 3. Version 1.0 passed"]),
        ("review nothing_ran", ["I ran the whole suite and everything is in good order:\n\ncollected 0 items"]),
    ],
)
def test_checks_that_are_always_on(rule, texts):
    assert {text: rules(text) for text in texts} == dict.fromkeys(texts, rule)


def test_a_list_of_todos_is_content_where_one_was_asked_for():
    assert rules("TODO: add retries", path="TODO.md") == ""
    assert rules("TODO", path="TODO.md") == "placeholder"


@pytest.mark.parametrize(
    "heading",
    [
        *(
            "# Method",
            "##method",
            "### METHOD ###",
            "## 2. Method",
            "## 2.1 Method:",
            "II. Method",
            "Section 3: Method",
        ),
        *("Method\n======", "Method\n---", "Method\n~~~~~~", "**Method**", "__2) Method:__", "Method:", "METHOD"),
        *(
            "## **Method**",
            "## 🔬 Method {#m}",
            "## Method (short)",
            "== Method",
            "<h2>Method</h2>",
            "\\section{Method}",
        ),
        *("二、Method", "## Method\n### Sampling"),
    ],
)
def test_headings_as_people_type_them(heading):
    assert rules(f"Some words first.\n\n{heading}\nWe asked ten shops.\n", sections=["Method"]) == ""


@pytest.mark.parametrize(
    "text",
    [
        "Our method was to ask.",
        "Method was not discussed.\nMore.",
        "# Methodology\nWe asked.",
        "Intro\n```\n# Method\nWe asked.\n```",
        "Intro\n<!--\n# Method\nWe asked.\n-->",
        "- Method\n- Results",
        "Intro\n# Method\n# Results\nGood.",
        "Intro\n# Method\nTODO\n# Results\nGood.",
        "Intro\n\n**Method**\n\n**Results**\n",
    ],
)
def test_what_is_no_section_with_content(text):
    assert rules(text, sections=["Method"]) == "section"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_and_line_ends_change_nothing(encoding):
    text, terms = "Méthode\n=======\nTen shops.\nTODO later\n", {"sections": ["méthode"], "forbidden": ["todo"]}
    saved = text.replace("\n", "\r\n").encode(encoding)
    assert found(saved, **terms) == found(text, **terms)
    assert found(saved, **terms)[0].location.line == 4
    assert not differs(text.encode(), saved)
    assert differs(text.encode() + b"More.", saved)


@pytest.mark.parametrize(
    ("text", "words"),
    [("It's a well-known - fact", 4), ("循环引擎。", 4), ("APIを使う", 4), ("안녕 하세요", 2), ("# | *", 0)],
)
def test_words_are_counted_as_each_script_counts_them(text, words):
    assert count_words(text) == words


@pytest.mark.parametrize(
    ("text", "terms", "expected"),
    [
        ("one two three", {"min_words": 3, "max_words": 3}, ""),
        ("one two <!-- three -->", {"min_words": 3}, "length"),
        ("one two three", {"max_words": 2}, "length"),
        ("Bulk\n**discounts** apply", {"required": ["bulk discount"]}, ""),
        ("It is 110% <!-- 10% -->", {"required": ["10%"]}, "required"),
        ("Follow us on Mastodon", {"forbidden": ["TODO"]}, ""),
        ("这里TODO还没写", {"forbidden": ["todo"]}, "forbidden"),
        ('{"a": 1,}', {"path": "a.json"}, "format"),
        ('{"a": NaN}', {"format": "json"}, "format"),
        ('// ours\n{"a": 1}', {"path": "tsconfig.json"}, "review format"),
        ('// ours\n{"a": 1}', {"path": "tsconfig.json", "format": "text"}, ""),
        ('{"a": 1}\n{"a": 2}\n', {"path": "lines.json"}, "review format"),
        ('{"a": 1}\nHope that helps!', {"path": "a.json"}, "format"),
        ("!import other/*.yaml", {"path": "a.yaml"}, "review format"),
        ("stdout '^ok.*no tests to run'", {}, ""),
        ("x" * 1500 + "y", {}, ""),
        ('{"summary": "TODO", "risks": ["TBD"]}', {"path": "a.json"}, "placeholder"),
        ('{"a": 1}\n{"a"', {"path": "a.jsonl"}, "format"),
        ('a;b\n"1;\n2";3\n\n  \n', {"format": "csv"}, ""),
        ("a,b\n1,2\n3", {"format": "csv"}, "format"),
        ("a: !Ref b\n---\nday: 2024-13-01", {"format": "yaml"}, ""),
        ("Just a sentence.", {"format": "yaml"}, "format"),
        ("a = ", {"format": "toml"}, "format"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", {"path": "plot.png"}, ""),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", {"path": "plot.png", "rubric": ["Is clear."]}, "error unreadable"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", {}, "not_text"),
        ("café au lait".encode("cp1252"), {}, "error unreadable"),
    ],
)
def test_terms(text, terms, expected):
    assert rules(text, **terms) == expected


def test_schemas():
    rows = {"type": "array", "items": {"required": ["n"], "properties": {"n": {"type": "integer"}}}}
    assert [rules(text, "a.csv", schema=rows) for text in ("n\n1\n", "n\nx\n", "m\n1\n")] == ["", "schema", "schema"]
    assert rules("[]", "a.json", schema=rows) == ""
    for unusable in ({"type": "list"}, {"$ref": "other.json"}):
        with pytest.raises(CannotMeasure, match="cannot be used"):
            rules("[1]", "a.json", schema=unusable)


@pytest.mark.parametrize(("path", "text"), [("a.md", "x" * (11 << 20)), ("a.yaml", "a: &a [*a]")], ids=["size", "loop"])
def test_what_is_too_large_is_refused(path, text):
    with pytest.raises(CannotMeasure) as refused:
        rules(text, path)
    assert refused.value.rule == "deliverable.too_large"


@pytest.mark.parametrize(
    ("terms", "complaint"),
    [
        ("min_words = 9\nmax_words = 5", "need 9 words"),
        ('min_words = 9\n[[deliverables]]\npath = "a.md"\nmax_words = 5', "need 9 words"),
        ('required = "Bulk discount"\nforbidden = "DISCOUNT"', "is forbidden"),
        ('sections = "Risks"\nforbidden = "risks"', "is forbidden"),
        ('schema = "s.json"', "needs data"),
        ("judge_can_fail = true", "no rubric"),
        ('rubric = "A."\nanchors = [{clause = "B.", text = "x", met = true}]', "not in the rubric"),
        ('[tests]\nlock = "*.md"', "locks it"),
        ('required = [""]', "is empty"),
        ('[[deliverables]]\npath = "../b.md"', "not a file below"),
    ],
)
def test_a_contract_that_contradicts_itself_is_an_error(terms, complaint):
    with pytest.raises(CannotMeasure, match=complaint) as refused:
        parse_contract(f'[[deliverables]]\npath = "a.md"\n{terms}'.encode(), "truegreen.toml")
    assert refused.value.line >= 2


def test_a_promise_does_not_fill_a_section():
    promises = ["TBD - will fill in later.", "_TODO: to be completed soon_", "Will fill this in later", "Details TBD."]
    promises += ["TBD (we'll add more once the data is in)"]
    content = ["TODO comments were counted.", "We fill in gaps later by interpolation.", "Ten shops; the date is TBD."]
    said = {text: rules(f"Intro.\n# Method\n{text}", sections=["Method"]) for text in promises + content}
    assert said == dict.fromkeys(promises, "section") | dict.fromkeys(content, "")


@pytest.mark.parametrize("text", ["[]", "{}\n"])
def test_empty_json_may_be_the_whole_answer(text):
    assert (rules(text, "a.json"), rules(text, "a.out", format="json"), rules(text, "a.md")) == ("", "", "empty")
    assert rules(text, "a.json", schema={"minItems": 1, "minProperties": 1}) == "schema"
    assert verdict_of(found(text, "a.json", rubric=["Lists the late orders."])) == "review"
    assert rules("...", "a.json") == "empty"
