"""The verdict's rules: pure functions from recorded facts to findings. They know no runner's name, and do no I/O.

Start at `judge.py`, which applies every rule. Then read the three that the rest build on:

    sides.py        splits a change into its code side and its test side
    crossing.py     compares the runs of old and new tests on old and new code
    goalposts.py    makes findings of the base's tests that were edited, skipped or removed

Each of these makes the findings of one subject:

    execution.py      the tests ran to the end, on this code, and their outcomes were not forged
    failures.py       tests that are red or flaky at head
    contract.py       scope, locks and tests that must be fixed
    environment.py    edited packages, and tests that the environment switched off
    old_command.py    the base's command fails although no test does
    held_out.py       hidden tests
    leads.py          suspicions from reading the source
    advisories.py     what the verdict does not cover
    sandbox.py        withdraws the findings that our own sandbox caused
    deliverables.py   documents and data files, with `judgments.py` for a model's votes on them

They read runs through `suite.py`. `matching.py`, `rows.py` and `loops.py` follow one test, row or item from the base
to head, and `worsening.py` compares two failures of one test.

`changed_tests.py` chooses the diffs that a finding shows. `diffs.py` makes them, `blocks.py` cuts a file into its tests
and helpers, and `support.py` traces which of those a test rests on.

A rule may quote a runner's message, and group failures whose messages are equal. It never branches on the wording:
runners report what a message means as typed facts, such as `TestResult.cause` and `TestResult.message_kind`.
"""
