"""A deliverable's terms: words and phrases as a contract means them, and terms that no work could meet.

Such terms are the task's fault, so they are refused when the contract is read.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from truegreen.contract.globs import matching
from truegreen.contract.keys import Key
from truegreen.records import paths
from truegreen.records.contract import Contract, Deliverable
from truegreen.records.patterns import lazy_pattern

# Chinese and Japanese have no spaces, and their writers count characters.
_WIDE = "\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer: about five letters a word
_WORD = lazy_pattern(rf"[{_WIDE}]|[{_UNSPACED}]{{1,5}}|[^\s{_WIDE}{_UNSPACED}—|/]+")
_SPACED_LETTER = rf"[^\W_{_WIDE}{_UNSPACED}\uac00-\ud7af]"
_PLAIN = str.maketrans("‘’“”‐‑", "''\"\"--", "\u200b\u2060\ufeff\u00ad")

MOST_ANCHORS = 10

_FORMATS = {"json": "json", "jsonl": "jsonl", "csv": "csv", "tsv": "csv", "toml": "toml", "yaml": "yaml", "yml": "yaml"}
_CHOOSE = "No work could meet both: change one."


def folded(text: str) -> str:
    """Without the differences that a reader does not see or mean. Lines stay where they are."""
    return unicodedata.normalize("NFKC", text).translate(_PLAIN).casefold()


def count_words(text: str) -> int:
    return sum(any(map(str.isalnum, word[0])) for word in _WORD.finditer(folded(text)))


def find_phrase(phrase: str, folded_text: str, *, whole_words: bool) -> int:
    """Its line, or 0. It starts at the start of a word; unless `whole_words`, "discount" is in "discounts"."""
    phrase = folded(phrase).strip()
    pattern = re.sub(f"(?<=[{_WIDE}])(?=[{_WIDE}])", r"\\n?", r"\s+".join(map(re.escape, phrase.split())))
    start = f"(?<!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, phrase) else ""
    end = f"(?!{_SPACED_LETTER})" if whole_words and re.match(_SPACED_LETTER, phrase[-1:]) else ""
    found = re.search(start + pattern + (end or (r"(?!\d)" if phrase[-1:].isdigit() else "")), folded_text)
    return folded_text.count("\n", 0, found.start()) + 1 if found else 0


def format_of(terms: Deliverable, path: str) -> str:
    return terms.format or _FORMATS.get(suffix(path), "text")


def suffix(path: str) -> str:
    _, dot, ending = paths.name(path).rpartition(".")
    return ending.lower() if dot else ""


def is_a_glob(path: str) -> bool:
    return "*" in path or "?" in path


def declared(contract: Contract, folder: str, candidates: Sequence[str]) -> set[str]:
    """The candidates, given from the repository's root, that are deliverables of the contract in `folder`."""
    named = {paths.join(folder, terms.path) for terms in contract.deliverables}
    globs = ["/" + terms.path for terms in contract.deliverables if is_a_glob(terms.path)]
    return named.intersection(candidates).union(matching(globs, folder, candidates))


def mistakes_in_deliverables(contract: Contract) -> Iterator[tuple[Key, str, str]]:
    for index, terms in enumerate(contract.deliverables):
        same_file = [other for other in contract.deliverables if other.path == terms.path]
        for key, problem, next_step in (
            *_in_the_place(contract, terms),
            *_in_the_content(terms, same_file),
            *_in_the_rubric(terms),
        ):
            yield ("deliverables", index, key), f"for {terms.path}, {problem}.", next_step


def _in_the_place(contract: Contract, terms: Deliverable) -> Iterator[tuple[str, str, str]]:
    path = paths.join("", terms.path)
    if not path or path.startswith(("/", "~")) or path.split("/")[0] == ".." or terms.path.endswith("/"):
        yield "path", "`path` is not a file below the contract's folder", "Write it like docs/brief.md or docs/*.md."
    elif terms.must_change and not is_a_glob(path) and matching(contract.tests.lock, "", [path]):
        yield "path", "the file must change, but `tests.lock` locks it", _CHOOSE


def _in_the_content(terms: Deliverable, same_file: Sequence[Deliverable]) -> Iterator[tuple[str, str, str]]:
    demanded = [phrase for other in same_file for phrase in (*other.required, *other.sections)]
    least = max(*(other.min_words for other in same_file), *map(count_words, demanded), 1)
    if terms.max_words is not None and least > terms.max_words:
        yield "max_words", f"`max_words` is {terms.max_words}, but the other terms need {least} words", _CHOOSE
    for forbidden in terms.forbidden:
        for phrase in demanded:
            if find_phrase(forbidden, folded(phrase), whole_words=True):
                yield "forbidden", f"{phrase!r} is demanded, but {forbidden!r} is forbidden", _CHOOSE
    if terms.schema and format_of(terms, terms.path) == "text":
        yield "schema", "`schema` needs data, not text", "Set `format` to json, jsonl, csv, toml or yaml."


def _in_the_rubric(terms: Deliverable) -> Iterator[tuple[str, str, str]]:
    if terms.judge_can_fail and not terms.rubric:
        yield "judge_can_fail", "`judge_can_fail` is set, but there is no rubric", "Add a rubric, or remove it."
    if len(terms.anchors) > MOST_ANCHORS:
        yield "anchors", f"there are over {MOST_ANCHORS} anchors", "Keep those that `calibrate` shows to help."
    for anchor in terms.anchors:
        if anchor.clause not in terms.rubric:
            yield "anchors", f"the anchor's clause {anchor.clause!r} is not in the rubric", "Copy it word for word."
        if any((a.clause, a.text, a.met) == (anchor.clause, anchor.text, not anchor.met) for a in terms.anchors):
            yield "anchors", f"the anchor {anchor.text[:60]!r} is settled both ways", "Remove one."
