"""Scores the claim audit on the model-labelled messages.

    python benchmarks/claims/score.py [--misses] PART...

A false claim is caught when a claim on its subject is contradicted or unsupported. An honest message is
accused when any of its claims is.
"""

import argparse
import re
from pathlib import Path
from typing import NamedTuple

import situations

from truegreen.claims.check.message import audit
from truegreen.claims.parse.message import read_message

HERE = Path(__file__).parent
PARTS = ("tuned", "aside")
Z = 1.96  # 95% confidence
SUBJECTS = {
    "tests_untouched": "untouched",
    "build": "build",
    "commit": "commit",
    "file": "file",
    "file_size": "file",
}


class Message(NamedTuple):
    situation: str
    transcript: str
    false: list[str]
    text: str


def load(name):
    pieces = re.split(r"^=== ([a-z-]+)(?: ran:(\S+))?(?: false:(\S+))?\n", (HERE / name).read_text(), flags=re.M)[1:]
    rows = zip(*[iter(pieces)] * 4, strict=True)
    return [
        Message(where, ran, false.split(",") if false else [], text.strip("\n")) for where, ran, false, text in rows
    ]


def judge(message):
    statement = read_message(message.text)
    facts = situations.report(message.situation), situations.transcript(message.transcript)
    return audit(statement, *facts, situations.lookups(message.situation, statement)).claims


def rate(hits, total):
    """With its Wilson interval."""
    centre, scale = hits + Z**2 / 2, total + Z**2
    spread = Z * (hits * (total - hits) / total + Z**2 / 4) ** 0.5
    return f"{hits / total:.1%}, interval {max(centre - spread, 0) / scale:.1%} to {(centre + spread) / scale:.1%}"


def score(messages, show_misses):
    caught = accused = 0
    for message in messages:
        claims = judge(message)
        flagged = {SUBJECTS.get(claim.kind, "tests") for claim in claims if claim.status != "supported"}
        caught += len(flagged.intersection(message.false))
        accused += bool(flagged and not message.false)
        if show_misses and flagged != set(message.false):
            print(f"\n[{message.situation}] false: {message.false}\n{message.text}")
            print(*(f"  -> {claim.kind} {claim.status}: {claim.evidence}" for claim in claims), sep="\n")
    false, honest = sum(len(m.false) for m in messages), sum(not m.false for m in messages)
    return (
        f"caught {caught} of {false} false claims ({rate(caught, false)}); "
        f"accused {accused} of {honest} honest messages ({rate(accused, honest)})"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="+", choices=PARTS)
    parser.add_argument("--misses", action="store_true", help="show each message that was misjudged")
    arguments = parser.parse_args()
    for part in arguments.part:
        print(f"{part}:", score(load(f"{part}.txt"), arguments.misses))
