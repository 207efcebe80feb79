"""A coding agent as a judging model. It reads a throw-away copy, and its answer is void if it edits that."""

import json
import re

from truegreen.agents.headless import headless_command, provenance_of
from truegreen.contract.commands import as_text, as_words
from truegreen.models.protocol import ModelReply, Question, Unusable
from truegreen.records.contract import Step
from truegreen.records.judgments import JudgeUsage
from truegreen.records.runs import Exited, describe_ending
from truegreen.rules.wording import some
from truegreen.workflow import agents
from truegreen.workflow.case import Case
from truegreen.workflow.scripts import edited_scripts
from truegreen.workflow.workshops import Access, open_workshop

_RULES = (
    "The commit is checked out in the current folder. Read what you like, but change no file: that voids your report."
)


class AgentReviewer:
    context_tokens = 100_000

    def __init__(self, case: Case, step: Step) -> None:
        self._case, self._step = case, step
        self._command = headless_command(as_words(step.judge_command), step.judge, read_only=True)
        self.name = step.judge or as_text(self._command[:1])

    def ask(self, question: Question) -> ModelReply:
        case, step, head = self._case, self._step, self._case.context.head
        if edited := edited_scripts(case, step):
            problem = f"The change edits its own judge: {some(edited)}."
            raise Unusable("review.judge_edited", problem, "Keep the judge's script outside the repository.")
        prompt = f"{question.system}\n{_RULES}\n\n{question.user}\n"
        with open_workshop(case, head, Access(secrets=step.secrets, network=True, agent=True), queue=False) as workshop:
            before = agents.tree_left(workshop, head)
            told = {"TRUEGREEN_MODEL": step.judge}
            outcome, said = agents.ask(workshop, self._command, prompt, "the judge is reading", step.timeout, told)
            agents.require_all_read(outcome)
            after, error = agents.tree_left(workshop, head), workshop.masker.text(said.error)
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
            names = case.context.repository.git.fields("diff-tree", "-r", "-z", "--name-only", before, after)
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
