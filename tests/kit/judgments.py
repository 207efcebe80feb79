"""Judgments from plain values."""

from truegreen.records.deliverables import Answer, Judgment, Round
from truegreen.records.strength import Provenance, Reported, Requested, Setting


def model(*observed, requested=None):
    """Each observation is a rung, or a name that was reported."""
    seen = tuple(Reported(each, "reply") if isinstance(each, str) else each for each in observed)
    return Provenance(model=Setting(requested and Requested(requested, "--model"), seen))


def answer(status, evidence="holds", clause=0, **fields):
    return Answer(clause=clause, status=status, evidence=evidence, **fields)


def votes(text, clause=0):
    """As in `met met:not_found met+missing`: the third vote has an answer for each of two parts."""
    words = enumerate(text.split())
    return tuple(answer(*part.split(":"), clause=clause, vote=n) for n, word in words for part in word.split("+"))


def judgment(*rounds, **fields):
    """Each round is a `Round`, or the votes on the one clause."""
    heard = (Round(judge=f"j{n}", answers=votes(r)) if isinstance(r, str) else r for n, r in enumerate(rounds, 1))
    return Judgment(**{"clauses": ("Is clear.",), "paths": ("brief.md",)} | fields, rounds=tuple(heard))
