"""Which of several reports on one commit is shown and signed."""

import json

import pytest
from msgspec.structs import replace

from kit.agents import wired
from kit.keys import new_key
from kit.library import FINES, bend
from kit.reports import BASE, SUBJECT, report_of
from truegreen.evidence.views import base_in_words
from truegreen.ledger.reports import summarise
from truegreen.render.phrases import meaning
from truegreen.verifier.history import standing

GREEN = report_of({"a": "passed"})


@pytest.mark.parametrize(
    ("oldest_first", "shown"),
    [
        ("own main review, session itself pass", 0),
        ("own main review, session snapshot pass", 0),
        ("own main review, own itself pass", 0),
        ("own main review, session itself error, session itself pass", 0),
        ("own none fail, session itself pass", 0),
        ("session main review, session itself pass", 0),
        ("session main review, session snapshot pass", 0),
        ("own main pass, session snapshot review, session itself pass", 1),
        ("own main pass, session itself fail", 1),
        ("own main fail, own main pass", 1),
        ("own main review, own parent pass", 0),
        ("own main review, own main error, own parent pass", 1),
        ("own main review, own main pass, own parent pass", 2),
        ("session main fail, session main pass", 1),
        ("session snapshot review, own main pass", 1),
        ("own none error, own itself pass", 1),
    ],
)
def test_a_pass_never_answers_for_a_stronger_standard(oldest_first, shown):
    def summary(record, by, base, verdict):
        base = {"itself": SUBJECT.commit, "none": None}.get(base, base)
        return replace(summarise(GREEN), record=record, session=by == "session", base=base, verdict=verdict)

    summaries = [summary(record, *each.split()) for record, each in enumerate(oldest_first.split(", "))]
    assert standing(summaries[::-1], lambda passed, earlier: passed.base == earlier.base).record == shown


@pytest.mark.parametrize("commit", [SUBJECT.commit, BASE.commit])
def test_no_old_standard_is_claimed_where_no_change_was_judged(commit):
    unchanged = replace(GREEN, base=replace(BASE, commit=commit, tree=SUBJECT.tree))
    assert ("old standard" in meaning(GREEN), "old standard" in meaning(unchanged)) == (True, False)
    assert "no change was judged" in base_in_words(unchanged)
    assert base_in_words(GREEN) == "Its base is aaaaaaaaaa, the parent."


def test_an_idle_session_does_not_turn_a_review_into_a_pass(library):
    agent = wired(library)
    base = library.commit("Contract")
    bend(library)
    library.commit("Bend")
    export = ("evidence", "export", "--key", new_key(library.root, "ada"), "-o", library.root / "evidence.json")

    agent.start()
    assert agent.stop("All tests pass.").silent
    assert "only checked against an agent session's base" in library.truegreen(*export).stderr
    assert library.truegreen("verify").returncode == 3
    agent.session = "session-2"
    agent.start()
    assert agent.stop("All tests pass.").silent

    shown = library.truegreen("show", "--json")
    assert (json.loads(shown.stdout)["verdict"], shown.stderr) == ("review", "")
    signed = library.truegreen(*export).stderr
    assert ("Signed review" in signed, f"Its base is {base[:10]}" in signed) == (True, True)
    library.append(FINES, "# later\n")
    shown = library.truegreen("show")
    assert ("not about the working tree" in shown.stderr, "REVIEW" in shown.stdout) == (True, True)
