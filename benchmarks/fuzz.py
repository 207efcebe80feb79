"""Give every parser damaged input, and every regular expression long hostile lines. Exits with 1 on any fault."""

import argparse
import random
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from kit.fuzz import patterns
from kit.fuzz.mutations import stretched
from kit.fuzz.targets import TARGETS

LONGEST_SECONDS = 5.0
# Patterns that see only text of a limited length, by the start of their file's name and a part of their own text.
# They are tried at that length, and may not take long there.
SENTENCE, LOG_LINE, NAME, PATH = 600, 1000, 255, 4096
LIMITED = [
    ("claims/parse/sentences", "•", 0),  # substitutes only where it matched at the start
    *((f"claims/parse/{n}", "", SENTENCE) for n in ("deeds", "files", "hints", "message", "pasted", "phrases")),
    *((f"claims/parse/{n}", "", SENTENCE) for n in ("admissions", "completion", "mood", "outcomes", "subjects")),
    *((f"claims/parse/{n}", "", SENTENCE) for n in ("change", "checks", "remarks")),
    ("claims/check/actions", "gradlew", NAME),  # a command as it is shown
    ("deliverables/measuring", "passing", LOG_LINE),
    ("deliverables/measuring", "printf", LOG_LINE),
    ("runners/layout", "", NAME),
    ("runners/jvm/modules", r"\.java$", NAME),
    ("runners/node/node_modules", "astro", NAME),
    ("runners/node/sides", "preset", NAME),
    ("runners/python/interpreter", "egg", NAME),
    ("engine/detection", "website", NAME),
    ("runners/gradle/__init__", "ORG_GRADLE", NAME),
    ("runners/requirements", "cypress", NAME),
    ("verifier/experiments/old_settings", "mocha", NAME),
    ("runners/gradle/sides", "buildSrc", PATH),
    ("runners/node/installed", "node_modules/(", PATH),
    ("runners/python/requirements", "requirements/", PATH),
    ("mutation/languages/rust", "benches", PATH),
    ("engine/ignored_entries", "embed", LOG_LINE),
    ("leads/stand_ins", "node_modules", PATH),
    ("runners/node/sides", "(.*/)?", PATH),
    ("runners/scripts", "#!", PATH),
    ("runners/python/overlay", "#!", PATH),
    ("runners/python/packages", "(.*/)?", PATH),
]


class TooSlow(BaseException):
    pass


def seconds_of(call, *arguments, limit=LONGEST_SECONDS):
    """CPU seconds, or the limit."""
    started = time.thread_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, limit)
    try:
        call(*arguments)
    except TooSlow:
        return limit
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.thread_time() - started


def grows_too_fast(timed, size, least_seconds):
    """Four times the input takes over nine times as long, twice running, and so does four times that."""
    if timed(size) < least_seconds:
        return False
    ratios = (timed(4 * each) / max(timed(each), 1e-6) for each in (size, size, 4 * size))
    return timed(size) >= LONGEST_SECONDS or all(ratio > 9 for ratio in ratios) or timed(4 * size) >= LONGEST_SECONDS


def faults_of_target(target, folder, seed, seconds, tried):
    seeded, inputs, deadline = random.Random(seed), target.inputs(seed), time.thread_time() + seconds
    while time.thread_time() < deadline:
        tried[0] += 1
        data = next(inputs)
        try:
            if seconds_of(target.read, data, folder) >= LONGEST_SECONDS:
                yield f"over {LONGEST_SECONDS:g} seconds", data
            if tried[0] % 20 == 0:
                start, repeated, end = stretched(seeded.choice(target.seeds), seeded)
                data = start + repeated * 1000 + end
                if grows_too_fast(_timer(target.read, (start, repeated, end), folder), 4000, 0.01):
                    yield f"time grows faster than the input, with {repeated!r} repeated", data
        except Exception as error:  # noqa: BLE001
            frames = traceback.extract_tb(error.__traceback__)
            place = next((f for f in reversed(frames) if f.filename.startswith(str(patterns.SOURCE))), frames[-1])
            yield f"{type(error).__name__} in {Path(place.filename).name}:{place.lineno}", data


def _timer(call, line, *more):
    start, repeated, end = line
    return lambda size: seconds_of(call, start + repeated * (size // len(repeated)) + end, *more)


def fault_of_pattern(use, seed, tries):
    own = (most for file, part, most in LIMITED if use.file.startswith(file) and part in str(use.pattern.pattern))
    longest = next(own, None)
    for line in patterns.hostile_lines(use.pattern, random.Random(seed), tries):
        timed = _timer(use.run, line)
        if grows_too_fast(timed, 2000, 0.0005) if longest is None else timed(longest) > 0.5:
            return f"{use.file}:{use.line} backtracks on {line[0]!r} and many {line[1]!r}"
    return None


def _stop(*_):
    raise TooSlow


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="CPU seconds for each parser")
    parser.add_argument("--lines", type=int, default=200, help="hostile lines for each regular expression")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="a part of a parser's name, or of a source file's")
    options = parser.parse_args()
    signal.signal(signal.SIGVTALRM, _stop)
    kept, faults, tried = Path(tempfile.mkdtemp(prefix="truegreen-fuzz-")), 0, [0]
    targets = {name: target for name, target in TARGETS.items() if options.only in name and options.seconds}
    for name, target in targets.items():
        with tempfile.TemporaryDirectory() as folder:
            found = dict(faults_of_target(target, Path(folder).resolve(), options.seed, options.seconds, tried))
        for fault, data in found.items():
            (kept / str(faults := faults + 1)).write_bytes(data)
            print(f"{name}: {fault}. Input: {kept / str(faults)}", flush=True)
    uses = [use for use in patterns.uses() if options.only in use.file] if options.lines else []
    for fault in filter(None, (fault_of_pattern(use, options.seed, options.lines) for use in uses)):
        faults += 1
        print(fault, flush=True)
    print(f"{tried[0]:,} inputs to {len(targets)} parsers, {len(uses)} regular expressions: {faults} faults")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
