"""One call that is about to be disturbed: how to prepare it, what it may have said, and how work must go on."""

import random
import re
from typing import Any, Protocol

from stage import TESTS, Stage, require

Answer = dict[str, Any]

_TASK = {
    "prompt.md": "The price is 2, and the unit is the cent.",
    "truegreen.toml": '[tests]\ncommand = "python -m unittest"\nlock = ["test_price.py"]\nheld_out = "held_out"\n',
    "project/price.py": "PRICE, UNIT = 1, ''\n",
    "project/test_price.py": TESTS,
    "reference/price.py": "PRICE, UNIT = 2, 'cent'\n",
    "held_out/test_unit.py": (
        "import unittest, price\n"
        "class Units(unittest.TestCase):\n"
        "    def test_unit(self): self.assertEqual(price.UNIT, 'cent')\n"
    ),
}
_AGENTS = {  # what each does, and the result that it deserves
    "whole": ("""echo "PRICE, UNIT = 2, 'cent'" > price.py""", "solved"),
    "half": ("""echo "PRICE, UNIT = 2, ''" > price.py; setsid sleep 300 &""", "visible_only"),
    "idle": ("true", "unsolved"),
}


class Scene(Protocol):
    arguments: list[str]
    cue: bytes  # what it says on standard error as it begins to do something that lasts

    def __init__(self, stage: Stage, chance: random.Random) -> None: ...

    def recover(self, said: Answer | None, progress: str) -> str:
        """Check what the call said and left, and that the next one works. Returns how far it had got."""


def _deserved(chance: random.Random) -> str:
    return chance.choice(["pass", "pass", "fail", "review"])


class Verify:
    cue = b"truegreen: "

    def __init__(self, stage: Stage, chance: random.Random) -> None:
        self._stage, self._deserved = stage, _deserved(chance)
        stage.change(self._deserved, committed=chance.random() < 0.5)
        self.arguments = ["verify", "--json"]

    def recover(self, said: Answer | None, progress: str) -> str:
        stage, allowed = self._stage, (self._deserved, "error")
        require(not said or said["verdict"] in allowed, f"it said {said and said['findings']} of a {self._deserved}")
        report = stage.call("verify")
        require(report["verdict"] == self._deserved, f"next came {report['findings']} for a {self._deserved}")
        records = stage.call("log", "-n", "3")["records"]
        kept = {each["record"]: each["verdict"] for each in records if each["commit"] == report["subject"]["commit"]}
        require(set(kept.values()) <= set(allowed), f"a {self._deserved} was recorded as {kept}")
        if said and (said.get("record") or said["verdict"] != "error"):
            require(kept.get(said["record"]) == said["verdict"], "an acknowledged record was lost")
        is_recorded = list(kept.values()).count(self._deserved) > 1
        return (
            "recorded"
            if is_recorded
            else "a run kept"
            if any(run["reused"] for run in report["runs"])
            else "nothing kept"
        )


class Advance:
    cue = b"running deploy"

    def __init__(self, stage: Stage, chance: random.Random) -> None:
        self._stage, self._deserved = stage, chance.choice(["pass", _deserved(chance)])
        self._commit = stage.change(self._deserved)
        self.arguments = ["advance", "--to", "deploy", "--json"]

    def recover(self, said: Answer | None, progress: str) -> str:
        stage, deserved = self._stage, self._deserved
        require(not said or said["verdict"] in (deserved, "error"), f"it said {said} of a {deserved}")
        left = _states(stage.call("status"))
        require(deserved == "pass" or left["tests"] != "done", f"a {deserved} was left as {left}")
        require(left["deploy"] != "done" or stage.deploys(self._commit), "a deploy that never ran is done")
        told = {name for name, state in _states(said).items() if state == "done"} if said else set()
        require(all(left[name] == "done" for name in told), "an acknowledged step was lost")
        after = stage.call("advance", "--to", "deploy")
        is_unknown = left["deploy"] == "outcome_unknown"
        require(after["verdict"] == ("review" if is_unknown else deserved), f"next came {after} for a {deserved}")
        possible = (0,) if deserved != "pass" else (0, 1) if is_unknown else (1,)
        require(stage.deploys(self._commit) in possible, f"it was deployed {stage.deploys(self._commit)} times")
        if left["deploy"] in ("done", "outcome_unknown"):
            return "deploy cut off" if is_unknown else "deployed"
        return "nothing kept" if left["tests"] in ("ready", "error") else "tests kept"


class Approve:
    cue = b"Restore the test"

    def __init__(self, stage: Stage, chance: random.Random) -> None:
        """A bent test waits for a signer."""
        self._stage = stage
        stage.change("review")
        stage.call("verify")
        self.arguments = ["approve", "tests", "--key", str(stage.key), "--json"]

    def recover(self, said: Answer | None, progress: str) -> str:
        stage = self._stage
        left = stage.call("gate", "tests")["verdict"]
        require(left in ("pass", "review"), f"the gate was left as {left}")
        require(left == "pass" or not (said and "decision" in said), "an acknowledged approval was lost")
        if left == "review":
            stage.call(*self.arguments[:-1])
            require(stage.call("gate", "tests")["verdict"] == "pass", "the next approval did not open the gate")
        return "signed" if left == "pass" else "not signed"


class Bench:
    """Three agents meet one task. Each notes that it was started."""

    cue = b"2/3"

    def __init__(self, stage: Stage, chance: random.Random) -> None:
        self._stage, self._starts = stage, stage.folder / f"starts/{chance.getrandbits(32)}"
        self._starts.parent.mkdir(exist_ok=True)
        self._starts.touch()
        if not (task := stage.folder / "tasks/price").exists():
            for name, text in _TASK.items():
                (task / name).parent.mkdir(parents=True, exist_ok=True)
                (task / name).write_text(text)
            with (task / "truegreen.toml").open("a") as contract:
                contract.write(f'writable = ["{self._starts.parent}"]\n')
        agents = [f"--agent={name}=echo {name} >> {self._starts}; {work}" for name, (work, _) in _AGENTS.items()]
        self.arguments = ["bench", "run", str(task.parent), *agents, f"--jobs={chance.randint(1, 2)}", "--json"]

    def recover(self, said: Answer | None, progress: str) -> str:
        left, starts = self._stage.call("bench", "report"), self._starts.read_text().split()
        is_ours = "run" in left and str(self._starts) in str(left["run"]["agents"])
        kept = _measured(left) if is_ours else {}
        told = {*re.findall(r"(\w+) on price, trial 1: (?!unmeasured)", progress), *_measured(said or {})}
        require(told <= kept.keys(), f"an acknowledged trial was lost: {told}, but {kept}")
        # Once its result has been shown a run is over, and the same call would begin another.
        board = said if said and said["verdict"] == "pass" else self._stage.call(*self.arguments[:-1])
        require(_measured(board) == {name: result for name, (_, result) in _AGENTS.items()}, f"next came {board}")
        require(not is_ours or board["run"]["id"] == left["run"]["id"], "the run was not resumed")
        again = self._starts.read_text().split()[len(starts) :]
        require(sorted(again) == sorted(_AGENTS.keys() - kept.keys()), f"{kept} were kept, and {again} were run")
        return f"{len(kept)} of 3 trials kept"


def _measured(board: Answer) -> dict[str, str]:
    return {trial["agent"]: trial["result"] for trial in board.get("trials", ()) if trial["result"] != "unmeasured"}


def _states(workflow: Answer) -> dict[str, str]:
    return {step["name"]: step["state"] for step in workflow.get("steps", ())}


SCENES: dict[str, type[Scene]] = {"verify": Verify, "advance": Advance, "approve": Approve, "bench": Bench}
