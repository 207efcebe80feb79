"""Claims made by pasting a tool's output. Pasted text is the writer's word like any other."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from truegreen.claims.parse.deeds import claim_of
from truegreen.claims.parse.mood import Clause
from truegreen.claims.parse.phrases import Phrase
from truegreen.claims.records import CHECK_KINDS, Admission, Amount, Claim, Kind
from truegreen.contract.command_lines import steps
from truegreen.records.patterns import lazy_pattern

_OUTCOME = r"\d{1,9} (?:passed|failed|skipped|xfailed|xpassed|deselected|warnings?|errors?|total|todo|rerun)"
_TALLY = lazy_pattern(
    rf"[= ]*(?:Tests:?\s+)?{_OUTCOME}(?:(?:, | \| ){_OUTCOME})*(?: in \d.*| \(\d+\))?[= ]*|\d{{1,9}} (?:passing"
    r"|failing)(?: \(.*\))?"
    r"|(?:ok\.|FAILED\.|test result: \w+\.) \d{1,9} passed;.*|[#ℹ] (?:pass|fail) \d{1,9}"
)
_MAVEN = lazy_pattern(
    r"Tests run: (\d{1,9}), Failures: (\d{1,9}), Errors: (\d{1,9})(?:, Skipped: (\d{1,9}))?(?!.*Time elapsed)"
)
_UNITTEST = lazy_pattern(r"^Ran (\d{1,9}) tests? in .*\n+(?:OK(?: \(skipped=(\d{1,9})\))?$|(FAILED))", re.MULTILINE)
_GO = lazy_pattern(r"ok\s+(\S+)\s+(?:[\d.]+s|\(cached\)).*")
# One test or file with its verdict, from go, pytest, cargo, and jest or vitest.
_ONE_PASSED = lazy_pattern(
    r"--- PASS: (\S+).*|(\S+::\S+) PASSED\b.*|test (\S+) \.\.\. ok|(?:PASS|✓) +(\S+\.(?:test|spec)\.\w+)(?: .*)?"
)
_WITH_ITS_VERDICT = lazy_pattern(r"(.{1,200}?) +(?:#|→|->) *(?:✅|pass(?:e[sd])?|ok|clean|(\d{1,9}) passed)")
_COMMIT = lazy_pattern(r"\[[\w./-]+(?: \(root-commit\))? ([0-9a-f]{7,40})\] .*")
_BUILT = lazy_pattern(r"(?:\[INFO\] )?BUILD SUCCESS(?:FUL)?\b.*|\W*(?:Compiled successfully|built in \d).*")


def tally(line: str) -> tuple[int, int] | None:
    """How many passed and how many failed, if this is a runner's summary."""
    if maven := _MAVEN.search(line):
        ran, failures, errors, skipped = (int(number or 0) for number in maven.groups())
        return ran - failures - errors - skipped, failures + errors
    if not _TALLY.fullmatch(line):
        return None
    line = re.sub(r"[#ℹ] (\w+) (\d+)", r"\2 \1", line)
    return sum(map(int, re.findall(r"(\d+) pass", line))), sum(map(int, re.findall(r"(\d+) (?:fail|error)", line)))


def is_output(line: str) -> bool:
    """Outside a code block, only what no one would write as a sentence."""
    whole_line = any(form.fullmatch(line) for form in (_GO, _COMMIT, _ONE_PASSED))
    return bool(whole_line or _MAVEN.search(line) or re.match(r"\d+ passed;.*ignored", line))


def pasted(block: list[Phrase]) -> Iterator[tuple[list[Phrase], list[Claim | Admission]]]:
    """Each run in the block, with what it says."""
    if not Clause(block[0], "").asserts(0, 0):
        return
    run: list[Phrase] = []
    for phrase in block:
        if phrase.sentence.text.startswith("$ ") and run:
            yield run, list(_one_run(run))
            run = []
        run.append(phrase)
    yield run, list(_one_run(run))


def _one_run(lines: list[Phrase]) -> Iterator[Claim | Admission]:
    command = steps(lines[0].sentence.text.removeprefix("$ "))
    names = tuple(name for step in command for name in step.selectors)
    for phrase in lines:
        text = phrase.sentence.text
        if package := _GO.fullmatch(text):
            yield _claim("tests_pass", phrase, topics=(package[1].rpartition("/")[2],))
        elif one := _ONE_PASSED.fullmatch(text):
            yield _claim("tests_pass", phrase, names=(one[one.lastindex or 0],))
        elif commit := _COMMIT.fullmatch(text):
            yield _claim("commit", phrase, names=(commit[1],))
        elif _BUILT.fullmatch(text):
            yield _claim("build", phrase)
        elif told := _WITH_ITS_VERDICT.fullmatch(text):
            yield from _of_a_command(phrase, told[1], Amount(int(told[2])) if told[2] else None)
    tallies = [(phrase, counts) for phrase in lines if (counts := tally(phrase.sentence.text))]
    if unittest := _UNITTEST.search("\n".join(phrase.sentence.text for phrase in lines)):
        summary = next(phrase for phrase in lines if phrase.sentence.text.startswith("Ran "))
        tallies = [(summary, (0, 1) if unittest[3] else (int(unittest[1]) - int(unittest[2] or 0), 0))]
    # Cargo prints one summary per binary, and Mocha and Node one line per outcome.
    if not all(re.match(r"test result|\d+ \w+ing|[#ℹ]", phrase.sentence.text) for phrase, _ in tallies):
        tallies = tallies[-1:]
    passed, failed = (sum(counts[index] for _, counts in tallies) for index in (0, 1))
    if failed or any(re.match(r"(?:--- )?FAIL(?:ED|:)?\s|test .* FAILED$", one.sentence.text) for one in lines):
        yield Admission(failed if failed and not unittest else None)
    if passed > 0:
        yield _claim("test_count", tallies[0][0], names=names, amount=Amount(passed))


def _of_a_command(phrase: Phrase, command: str, amount: Amount | None) -> Iterator[Claim]:
    """As in `npm run lint  # pass`."""
    for step in steps(command.removeprefix("$ ")):
        if step.purpose == "test":
            yield _claim("test_count" if amount else "tests_pass", phrase, names=step.selectors, amount=amount)
        yield from (_claim(kind, phrase, tuple(step.tool.split())) for kind in CHECK_KINDS if kind == step.purpose)


def _claim(
    kind: Kind,
    phrase: Phrase,
    names: tuple[str, ...] = (),
    topics: tuple[str, ...] = (),
    amount: Amount | None = None,
) -> Claim:
    narrowed = topics or (names and kind.startswith("test"))
    claim = claim_of(kind, Clause(phrase, ""), *names)
    return replace(claim, scope="named" if narrowed else "suite", topics=topics, amount=amount)
