"""Tell which test ran each probe, and which probes were compiled at all.

With probes in the code, the tests run one at a time and print straight into one file. The harness prints a test's name
before it starts it, and a probe reports the size of that file. So the label is right in any thread, child process or
doctest, and needs no variable that a test could clear.

    size 0      running 2 tests
    size 30     test tests::one ... ok        a probe that reports 36 ran in `tests::one`
"""

import bisect
import contextlib
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from truegreen.files import bounded
from truegreen.records import limits
from truegreen.records.runs import COMPILED, SHARED
from truegreen.runners.cargo.output import Call, section_of
from truegreen.runners.compiled import read_record
from truegreen.runners.output import Channel

_STARTS = re.compile(rb"test (.{1,600}?)(?: - (?:should panic|compile fail|compile))? +\.\.\. ")


def output_file(hits: Path) -> Path:
    return Path(f"{hits}.output")


def name_the_tests(hits: Path, calls: Sequence[Call]) -> None:
    """Rewrite the probes' file, with a test's id in place of each size."""
    turns = [(0, ""), (1, SHARED), *_turns(output_file(hits), calls)]
    lines = Counter(f"{number} {COMPILED}\n" for call in calls for number in _compiled_probes(call))
    for line in Channel().new_lines([hits]):
        if found := re.fullmatch(rb"(\d{1,9}) (\d{1,18})\n", line):
            turn = bisect.bisect_right(turns, int(found[2]), key=lambda each: each[0]) - 1
            lines[f"{found[1].decode()} {turns[turn][1]}\n"] += 1
    hits.unlink(missing_ok=True)
    hits.write_text("".join(lines), encoding="utf-8", errors="replace")


def _turns(output: Path, calls: Sequence[Call]) -> Iterator[tuple[int, str]]:
    """Each size from which on another test was running."""
    if not output.is_file():
        return
    ids = {key: test for call in calls for key, test in call.ids.items()}
    sections = {section for section, _ in ids}
    in_turn: dict[str, deque[str]] = defaultdict(deque)
    for name, tests in (entry for call in calls for entry in call.in_turn.items()):
        in_turn[name] += tests
    size, section = 0, ("", "")
    with contextlib.suppress(OSError), bounded.opened(output, limits.MESSAGES, output.name) as lines:
        while line := lines.readline():
            if started := _STARTS.match(line):
                name = started[1].decode(errors="replace")
                if test := ids.get((section, name)) or (in_turn[name].popleft() if in_turn.get(name) else ""):
                    yield size + started.end(), test
            elif line.startswith(b"test result: "):
                yield size + len(line), SHARED
            elif header := section_of(line[:2000].decode(errors="replace")):
                section = header if header in sections else section
            size += len(line)


def _compiled_probes(call: Call) -> Iterator[str]:
    """From the lists of inputs that the compiler writes beside each thing that it builds."""
    for file in (Path(name) for message in call.own_artifacts for name in message["filenames"]):
        stem = file.stem.removeprefix("lib") if file.suffix else file.name
        if file.parent.name == "deps":
            lists = [file.with_name(f"{stem}.d")]
        else:  # Cargo has copied it out of that folder, and taken the hash off its name
            found = file.parent.glob(f"deps/{stem.replace('-', '_')}-*.d")
            lists = sorted(found, key=lambda each: each.stat().st_mtime_ns)[-1:]
        for listed in lists:
            yield from re.findall(r"(?m)^# env-dep:TRUEGREEN_PROBE_(\d{1,9})$", read_record(listed))
