"""`calibrate`, and what a calibration allows."""

import json
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from kit.provider import Provider, met, violated
from truegreen.cli.deliverables import calibrate_command
from truegreen.contract.parse import parse_contract
from truegreen.deliverables import prompts
from truegreen.deliverables.calibration import calibrate
from truegreen.deliverables.models.settings import STRONGER
from truegreen.deliverables.records import OutcomeCounts
from truegreen.deliverables.rubric_help import add_anchors
from truegreen.deliverables.scores import rate
from truegreen.deliverables.views import plot_of, print_calibration
from truegreen.records.deliverables import Citations
from truegreen.records.errors import CannotMeasure
from truegreen.verifier.inspection import inspect

CLAUSE = "Offers a discount."
TERMS = f'# Ours.\n[[deliverables]]\npath = "brief.md"\nrubric = ["{CLAUSE}"]\njudge_can_fail = true\n'


def rows(valid, garbage):
    good = [(f"A discount on order {number}.", "valid") for number in range(valid)]
    bad = [(f"A surcharge on order {number}.", "garbage") for number in range(garbage)]
    return [{"task": "Brief the staff.", "output": output, "label": label} for output, label in good + bad]


def sound(asked):
    if "accept" in asked.schema["required"]:
        return '{"accept": true}'
    return met("A discount") if "discount" in asked.work else violated("A surcharge")


@pytest.fixture
def lab(tmp_path, monkeypatch):
    with Provider(sound) as provider:
        for name, value in {**provider.variables(votes=1), "TRUEGREEN_HOME": str(tmp_path / "state")}.items():
            monkeypatch.setenv(name, value)
        provider.contract = tmp_path / "contract.toml"
        provider.contract.write_text(TERMS)

        def run(labelled):
            (tmp_path / "set.jsonl").write_text("".join(json.dumps(row) + "\n" for row in labelled))
            return calibrate(tmp_path / "set.jsonl", provider.contract)

        def verdict():
            (tmp_path / "brief.md").write_text("A surcharge on everything.")
            return inspect(tmp_path / "brief.md", contract=provider.contract, fresh=True).verdict

        provider.calibrate, provider.verdict = run, verdict
        yield provider


@pytest.mark.parametrize(("count", "of", "low", "high"), [(0, 20, 0, 0.1611), (81, 263, 0.2553, 0.3662), (0, 0, 0, 1)])
def test_wilson_intervals(count, of, low, high):
    assert (rate(count, of).low, rate(count, of).high) == (low, high)


def test_the_command_needs_no_model(repo):
    labelled = [*rows(2, 1), {"task": "", "output": "TODO", "label": "Garbage", "contract": {"min_words": 1}}]
    (file := repo.root / "set.jsonl").write_text("\r\n\r\n".join(map(json.dumps, labelled)), encoding="utf-16")
    result = repo.judged("calibrate", file, "--plot", repo.root / "plot.svg")
    garbage = {score["method"]: score["garbage"] for score in result["scores"]}
    assert (result.verdict, list(garbage)) == ("pass", ["existence", "layer_0", "all_layers"])
    assert [(t["accepted"], t["rejected"], t["escalated"]) for t in garbage.values()] == [
        (2, 0, 0),
        (1, 1, 0),
        (0, 1, 1),
    ]
    assert "wrongly accepted: 2/2" in "".join(ElementTree.parse(repo.root / "plot.svg").getroot().itertext())


def test_methods_stand_side_by_side_with_quotes_votes_and_cost(lab, monkeypatch, capsys):
    def erratic(asked):
        if "order 1" in asked.work and len(lab.asked) % 2:
            return violated("an invented quote")
        return "I cannot say." if "surcharge on order 2" in asked.work else sound(asked)

    monkeypatch.setenv("TRUEGREEN_JUDGE_VOTES", "2")
    lab.answers, lab.serves = erratic, "gpt-5<b>"
    monkeypatch.setenv("TRUEGREEN_JUDGE", "openai/gpt-5<b>")
    result = lab.calibrate(rows(2, 3))
    yes_no, layered = result.scores[2:]
    assert (yes_no.valid, yes_no.garbage, yes_no.usage.calls) == (OutcomeCounts(2), OutcomeCounts(3), 5)
    assert (layered.valid, layered.garbage) == (OutcomeCounts(1, 0, 1, 0), OutcomeCounts(0, 1, 1, 1))
    assert (layered.citations, layered.unstable.count, layered.unstable.of) == (Citations(6, 8), 1, 4)
    assert (result.verdict, [f.rule for f in result.findings]) == ("error", ["model.malformed", "rubric.no_anchor"])
    print_calibration(result)
    assert "6 of 8 were found" in capsys.readouterr().out
    assert "gpt-5<b>" in "".join(ElementTree.fromstring(plot_of(result)).itertext())


def test_a_judge_may_fail_work_only_while_its_calibration_holds(lab, monkeypatch):
    assert lab.calibrate(rows(1, 1) * 20).standings[0].shortfalls
    assert lab.verdict() == "review"
    assert lab.calibrate(rows(20, 10)).standings[0].shortfalls == ()
    assert lab.verdict() == "fail"
    for other_terms in (TERMS.replace("Offers", "Grants"), TERMS.replace("true", "false")):
        lab.contract.write_text(other_terms)
        assert lab.verdict() == "review"
    lab.contract.write_text(TERMS)
    with monkeypatch.context() as patched:
        patched.setattr(prompts, "WORDING_SHA256", "another prompt")
        assert lab.verdict() == "review"
    lab.serves = "gpt-5-2026-01-01"
    assert lab.verdict() == "review"
    lab.serves = None
    assert lab.verdict() == "fail"
    lab.answers = lambda asked: violated("A discount") if "discount on order 1" in asked.work else sound(asked)
    assert lab.calibrate(rows(20, 10)).standings[0].shortfalls == ("it rejected over 5% of the valid",)
    assert lab.verdict() == "review"


def test_a_person_settles_anchors_and_the_harmful_one_is_named(lab, monkeypatch):
    with pytest.raises(CannotMeasure, match="second model"):
        add_anchors(lab.contract, lambda clause, case: True)
    with Provider(
        lambda asked: json.dumps({"cases": ['A "voucher"\nfor later.', "One cent off.", "Unsure."]})
    ) as second:
        for name, value in second.variables(role=STRONGER).items():
            monkeypatch.setenv(name, value)
        settled = {'A "voucher"\nfor later.': True, "One cent off.": False}
        (labelled := lab.contract.with_name("one.jsonl")).write_text(json.dumps(rows(1, 0)[0]))
        arguments = [str(labelled), "--contract", str(lab.contract), "--add-anchors"]
        done = CliRunner().invoke(calibrate_command, arguments, input="y\nNo\n\n", catch_exceptions=False)
        assert "Anchors added: 2." in done.stderr
        assert add_anchors(lab.contract, lambda clause, case: settled.get(case)) == 0
    monkeypatch.delenv(STRONGER)
    [terms] = parse_contract(lab.contract.read_bytes(), "").deliverables
    assert ({a.text: a.met for a in terms.anchors}, "# Ours." in lab.contract.read_text()) == (settled, True)
    assert lab.calibrate(rows(2, 1)).findings == ()
    lab.answers = lambda asked: violated(asked.work) if "One cent" in asked.user else sound(asked)
    [finding] = lab.calibrate(rows(2, 1)).findings
    assert (finding.rule, finding.observed) == (
        "rubric.harmful_anchors",
        "worse on line 1, line 2; better without 'One cent off.'",
    )


@pytest.mark.parametrize(
    ("labelled", "complaint"),
    [
        ([], "has 0 rows"),
        ([*rows(1, 0), {"task": "a", "label": "valid"}], "line 2.*`output`"),
        ([{"task": "a", "output": "b", "label": "good"}], "line 1.*'good'"),
        ([{"task": "a", "output": "b", "label": "valid", "contract": {"min_word": 1}}], "row 1.*min_words"),
    ],
)
def test_a_bad_set_is_refused_before_anything_is_sent(lab, labelled, complaint):
    with pytest.raises(CannotMeasure, match=complaint):
        lab.calibrate(labelled)
    assert lab.asked == []
