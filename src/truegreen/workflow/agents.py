"""Give a prompt to a coding agent in a checkout of its own, as a builder or as a judge."""

import json
import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from truegreen.agents.headless import PROMPT, headless_command, provenance_of
from truegreen.agents.transcripts import read_transcript
from truegreen.contract.commands import as_text, as_words
from truegreen.deliverables.models.protocol import ModelReply, Question, Unusable
from truegreen.engine.step_checkout import Access, Launched, StepCheckout, open_checkout
from truegreen.git.command import Git
from truegreen.git.repository import Repository
from truegreen.git.snapshot import snapshot
from truegreen.git.trees import Tree
from truegreen.records import limits
from truegreen.records.contract import Step
from truegreen.records.deliverables import JudgeUsage
from truegreen.records.errors import CannotMeasure
from truegreen.records.runs import Exited, describe_ending
from truegreen.records.transcripts import Transcript
from truegreen.rules.wording import some
from truegreen.workflow.context import Candidate

_LONGEST_ARGUMENT_BYTES = 100_000  # Linux refuses one over 128 KiB
_RULES = (
    "The commit is checked out in the current folder. Read what you like, but change no file: that voids your report."
)


def ask(
    step_checkout: StepCheckout,
    command: Sequence[str],
    prompt: str,
    activity: str,
    timeout: float,
    told: Mapping[str, str],
) -> tuple[Launched, Transcript]:
    file = step_checkout.scratch / "prompt.md"
    file.unlink(missing_ok=True)  # the agent's last attempt may have left a link here
    data = prompt.encode(errors="backslashreplace").replace(b"\0", b"")
    file.write_bytes(data)
    short = data.decode() if len(data) < _LONGEST_ARGUMENT_BYTES else f"Read {file} in full, and do as it says."
    short = f" {short}" if short.startswith("-") else short  # a task that opens with a bullet is no option
    words = [short if word == PROMPT else word for word in command]
    stdin = None if PROMPT in command else file
    outcome = step_checkout.run(words, activity, timeout, {**told, "TRUEGREEN_PROMPT_FILE": str(file)}, stdin)
    try:
        transcript = read_transcript(outcome.log)
    except CannotMeasure:  # any program may be an agent, and print anything
        transcript = Transcript(final_message=outcome.log_tail)
    return outcome, replace(transcript, final_message=step_checkout.masker.text(transcript.final_message))


def require_all_read(outcome: Launched) -> None:
    """Of an output over the limit, `ask` has seen the last lines alone."""
    limits.AGENT_OUTPUT.check(outcome.log.stat().st_size, "The agent's output")


def tree_left(step_checkout: StepCheckout, start: Tree) -> str:
    """The files now in the checkout, committed or not, as a tree in our own store. Carried files stay out."""
    if not (step_checkout.checkout / ".git").is_dir():
        raise CannotMeasure("build.no_checkout", "The agent removed its checkout's .git folder.", "Run it again.")
    with Repository(step_checkout.checkout, step_checkout.scratch / "state") as theirs:
        if theirs.root != step_checkout.checkout.resolve():
            raise CannotMeasure("build.no_checkout", "The agent pointed its checkout elsewhere.", "Run it again.")
        left = Tree(theirs, snapshot(theirs))
        left = left.with_files(dict.fromkeys(path for path in step_checkout.carried if path in left))
        copy_objects(theirs.git, start.repository.git, left.id, since=start.id)
        return left.id


def copy_objects(source: Git, target: Git, wanted: str, *, since: str) -> None:
    pack = source.output("pack-objects", "--quiet", "--revs", "--stdout", stdin=f"{wanted}\n^{since}\n".encode())
    target.output("unpack-objects", "-q", stdin=pack)


class AgentReviewer:
    """A coding agent as a judging model. It reads a throw-away copy, and its answer is void if it edits that."""

    context_tokens = 100_000

    def __init__(self, candidate: Candidate, step: Step) -> None:
        self._candidate, self._step = candidate, step
        self._command = headless_command(as_words(step.judge_command), step.judge, read_only=True)
        self.name = step.judge or as_text(self._command[:1])

    def ask(self, question: Question) -> ModelReply:
        candidate, step, head = self._candidate, self._step, self._candidate.context.head
        if edited := candidate.edited_scripts(step):
            problem = f"The change edits its own judge: {some(edited)}."
            raise Unusable("review.judge_edited", problem, "Keep the judge's script outside the repository.")
        prompt = f"{question.system}\n{_RULES}\n\n{question.user}\n"
        with open_checkout(
            candidate.place, head, Access(secrets=step.secrets, network=True, agent=True), queue=False
        ) as step_checkout:
            before = tree_left(step_checkout, head)
            told = {"TRUEGREEN_MODEL": step.judge}
            outcome, said = ask(step_checkout, self._command, prompt, "the judge is reading", step.timeout, told)
            require_all_read(outcome)
            after, error = tree_left(step_checkout, head), step_checkout.masker.text(said.error)
        usage = JudgeUsage(
            calls=1,
            input_tokens=said.usage.input_tokens or 0,
            output_tokens=said.usage.output_tokens or 0,
            cost_usd=said.usage.cost_usd,
            seconds=outcome.seconds,
        )
        provenance = provenance_of(self._command, step.judge, [said], "the contract")
        reply = ModelReply(text=_last_object(said.final_message), provenance=provenance, usage=usage)
        if after != before:
            names = candidate.context.repository.git.fields("diff-tree", "-r", "-z", "--name-only", before, after)
            problem = f"The judge changed {some(names)} in its copy, so its review is void."
            raise Unusable("review.void", problem, "Run it in a mode that only reads.", reply)
        if outcome.ending != Exited(0) or error or not said.complete:
            problem = f"The judge {describe_ending(outcome.ending)}, without finishing. {error or outcome.log_tail}"
            raise Unusable("review.unfinished", problem, "Check that it works by itself, without a terminal.", reply)
        return reply


def _last_object(message: str) -> str:
    """Agents like to put a sentence around their JSON."""
    for start in reversed([found.start() for found in re.finditer(r'\{\s*"clause_1"', message)][-20:]):
        try:
            return message[start : json.JSONDecoder().raw_decode(message, start)[1]]
        except (ValueError, RecursionError):
            continue
    return message
