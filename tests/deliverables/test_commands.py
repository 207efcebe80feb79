"""Deliverables through the real `verify` and `inspect`."""

import msgspec
import pytest

from kit.library import fix
from kit.provider import Provider, violated
from truegreen.records.facts import Report
from truegreen.rules.judge import judge
from truegreen.verifier.inspection import inspect

BRIEF = "# Method\n\nOrders of ten or more units earn 10% off.\n"
TERMS = '[[deliverables]]\npath = "docs/brief.md"\nsections = ["Method"]\n'
RUBRIC = TERMS + 'rubric = ["Says which orders earn the discount."]\n'


def test_a_repository_of_documents_is_verified_without_tests(repo):
    repo.write_all({"truegreen.toml": TERMS, "docs/brief.md": "# Method\n\nOld words.\n"})
    repo.mark_base()
    repo.write("docs/brief.md", "# Method\n\n\nOld  words.\n")
    assert repo.verify().outcome == ("fail", "deliverable.unchanged")
    assert repo.judged("inspect", "docs/brief.md").outcome == ("fail", "deliverable.unchanged")
    repo.write("docs/brief.md", BRIEF)
    report = repo.verify()
    assert (report.outcome, report["runs"]) == (("pass",), [])
    assert "green" not in repo.truegreen("show").stdout.replace("truegreen", "")
    facts = msgspec.convert(report, Report)
    assert judge(facts) == ()
    assert "deliverable.unmeasured" in [f.rule for f in judge(msgspec.structs.replace(facts, deliverables=()))]
    repo.write("spec/cart_spec.rb", "raise\n")
    assert repo.verify().outcome == ("error", "call.no_tests")


def test_green_tests_do_not_excuse_a_deliverable_and_the_work_cannot_loosen_a_schema(library):
    terms = TERMS + '[[deliverables]]\npath = "data/*.json"\nschema = "schema.json"\n'
    library.write_all({"truegreen.toml": terms, "schema.json": '{"required": ["price"]}'})
    library.mark_base()
    fix(library)
    library.write_all({"schema.json": "{}", "data/a.json": '{"price": 1}', "data/b.json": '{"cost": 1}'})
    report = library.verify()
    assert report.outcome == ("fail", "deliverable.missing", "deliverable.schema")
    assert report.finding("deliverable.schema")["files"] == ["data/b.json"]
    assert report.run("claim")["counts"]["passed"] > 0


def test_inspect_works_outside_a_repository(repo):
    repo.cwd = repo.root
    file = repo.write("../brief.md", BRIEF)
    assert repo.judged("inspect", file).outcome == ("pass",)
    assert repo.judged("inspect", "brief.md", "--task", "Explain it.").outcome == ("review", "judge.none")
    done = repo.truegreen("inspect", "brief.md", *repo.contract(TERMS + "min_words = 200"))
    assert (done.returncode, "at least 200 words" in done.stdout) == (1, True)


@pytest.fixture
def judged(tmp_path, monkeypatch):
    with Provider() as provider:
        for name, value in {**provider.variables(), "TRUEGREEN_HOME": str(tmp_path / "state")}.items():
            monkeypatch.setenv(name, value)

        def run(text, terms=RUBRIC, **options):
            (tmp_path / "brief.md").write_text(text)
            (tmp_path / "contract.toml").write_text(terms)
            inspection = inspect(tmp_path / "brief.md", contract=tmp_path / "contract.toml", **options)
            return (inspection.verdict, *(finding.rule for finding in inspection.findings))

        run.provider = provider
        yield run


def test_what_fails_layer_0_never_reaches_a_model(judged):
    assert (judged("TODO"), judged.provider.asked) == (("fail", "deliverable.placeholder"), [])
    assert (judged(BRIEF), len(judged.provider.asked)) == (("pass",), 3)


def test_asking_again_does_not_roll_the_votes_again_but_an_outage_is_not_remembered(judged):
    judged.provider.failures = [(503, {}, {})] * 3
    assert judged(BRIEF) == ("error", "model.outage")
    usual, judged.provider.answers = judged.provider.answers, lambda asked: violated("ten or more units")
    assert judged(BRIEF) == ("review", "judge.violated")
    judged.provider.answers = usual
    assert judged(BRIEF) == ("review", "judge.violated")
    assert judged(BRIEF, fresh=True) == ("pass",)


def test_opting_in_is_not_enough_for_a_judge_to_fail_work(judged):
    judged.provider.answers = lambda asked: violated("ten or more units")
    assert judged(BRIEF, RUBRIC + "judge_can_fail = true") == ("review", "judge.violated", "deliverable.uncalibrated")
