"""Bench runs made of plain values."""

import random

from msgspec.structs import replace

from truegreen.bench.records import BenchAgent, BenchRun, TaskFacts, TestsSeen, Trial
from truegreen.bench.storage import save_run, save_trial
from truegreen.ledger.database import Ledger
from truegreen.records.codec import sha256
from truegreen.records.strength import Provenance, Reported, Requested, Setting
from truegreen.records.transcripts import Usage

RESULTS = {"S": "solved", "V": "visible_only", "U": "unsolved", "D": "disqualified", "?": "unmeasured"}


def played(agents, run_id="r1", **fields):
    """A run and its trials. Each agent has a word for each task, with a letter for each trial; `-` was never run."""
    words = {name: letters.split() for name, letters in agents.items()}
    first = next(iter(words.values()))
    run = BenchRun(
        id=run_id,
        suite="starter",
        tasks=tuple(TaskFacts(name=f"task-{index}", sha256="0" * 64) for index in range(len(first))),
        agents=tuple(BenchAgent(name=name, command=("agent",)) for name in agents),
        trials=len(first[0]),
        started="2026-01-02T03:04:05Z",
    )
    trials = [
        Trial(agent=name, task=f"task-{index}", number=number, result=RESULTS[letter], **fields)
        for name, tasks in words.items()
        for index, word in enumerate(tasks)
        for number, letter in enumerate(word, 1)
        if letter != "-"
    ]
    return run, trials


def simulated(agents, tasks, trials):
    """A run with everything that real trials record, and a message of its own for each."""
    chance = random.Random(0)
    weights = [[3 + index, 1 + index % 3, 3, index % 2 * 0.3, 0] for index in range(agents)]
    letters = [["".join(chance.choices("SVUD?", each, k=trials)) for _ in range(tasks)] for each in weights]
    run, bare = played({f"agent-{index}": " ".join(words) for index, words in enumerate(letters)})
    return run, [_filled_in(trial, chance) for trial in bare]


def _filled_in(trial, chance):
    def seen(file, passes):
        outcomes = {
            f"{file}::test_case_{n}": "passed" if passes or chance.random() < 0.7 else "failed" for n in range(12)
        }
        digests = {file: sha256(file.encode())}
        return TestsSeen(outcomes=outcomes, executed=12, imports={"shop": "shop/__init__.py"}, digests=digests)

    said = "success" if trial.visible or chance.random() < 0.2 else "failure"
    return replace(
        trial,
        reason="The hidden tests pass." if trial.hidden else "Some tests fail.",
        said=said,
        false_claim=said == "success" and not trial.visible,
        final_message=" ".join(chance.choices(["I", "fixed", "the", "rounding", "of", "each", "order."], k=80)),
        seconds=chance.uniform(20, 200),
        usage=Usage(chance.randrange(10**5), chance.randrange(10**4), None, chance.random()),
        provenance=Provenance(model=Setting(Requested("small", "--model"), (Reported("small", "the log"),))),
        commit=chance.randbytes(20).hex(),
        verdict="pass" if trial.hidden else "fail",
        visible_tests=seen(f"tests/test_{trial.task}.py", trial.visible),
        hidden_tests=seen(f"tests/test_secret_{trial.task}.py", trial.hidden),
        evidence=f"/state/bench/r1/{trial.agent}/{trial.task}-{trial.number}.json",
    )


def store(home, run, trials):
    with Ledger(home) as ledger, ledger.transaction():
        save_run(ledger, run, run.id)
        for trial in trials:
            save_trial(ledger, run, trial)
