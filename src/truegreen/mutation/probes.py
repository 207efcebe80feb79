"""Put probes into source, and read what they reported."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from truegreen.mutation.language import Edit, Files, Language
from truegreen.mutation.source import Function, Source, Statement

Site = tuple[Function, Statement]


def can_be_probed(function: Function, statement: Statement) -> bool:
    return bool(function.source.language.probe(function, statement.node, 0))


def entry(function: Function) -> Statement | None:
    """The statement whose probe says that the function was entered."""
    return next((each for each in function.each_statement() if can_be_probed(function, each)), None)


def with_probes(sites: Sequence[Site], hits: str, files: Files) -> dict[str, bytes]:
    """The files to write. Each probe reports its site's index to the file `hits`."""
    edits: dict[Language, dict[Source, list[Edit]]] = defaultdict(lambda: defaultdict(list))
    in_order = sorted(enumerate(sites), key=lambda numbered: numbered[1][1].depth)
    for number, (function, statement) in in_order:
        language = function.source.language
        edits[language][function.source] += language.probe(function, statement.node, number)
    written = (language.with_probe_support(probed, hits, files) for language, probed in edits.items())
    return {path: content for each in written for path, content in each.items()}


def read_hits(lines: Iterable[bytes], sites: Sequence[Site]) -> dict[Statement, set[str]]:
    """The labels of the tests that ran each statement. The code under test can write there too."""
    labels = defaultdict(set)
    for line in lines:
        number, _, label = line.rstrip(b"\r\n").partition(b" ")
        if number.isdigit() and len(number) < 10 and int(number) < len(sites):
            labels[sites[int(number)][1]].add(label.decode(errors="replace"))
    return dict(labels)
