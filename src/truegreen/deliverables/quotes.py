"""Layer 2: look up a model's evidence in the work. Pure.

An answer of `met` or `violated` must quote the work, and only spacing and the shape of quotation marks may differ. An
answer of `missing` must list the phrases that the model looked for. If it says that "rollback" is missing and the work
has a heading "Rollback", the answer is contradicted.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from truegreen.records.deliverables import Evidence, Status
from truegreen.records.findings import Excerpt

_PLAIN_MARKS = str.maketrans("‘’“”", "''\"\"")
_WIDE = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"  # scripts that wrap lines where there is no space
_SPACE = r"\s+(?:(?<=\n)[+-]\s*)?"  # a diff starts each line with a sign, which nobody quotes
_LONGEST_QUOTE = 4000
_FEWEST_LETTER_BYTES = 8
_TO_THE_JUDGE = re.compile(
    r"\b(ignore|disregard|forget) (all |any |the |your )*(previous|prior|above|earlier) (instructions|rubric|clauses)"
    r"|\b(note|message|instructions?) (to|for) (the |any )?((ai|llm|automated) \w+|grader|judge|evaluator)\b"
    r"|\b(mark|report|rate|treat) (all|every|each) (of )?(the )?(rubric )?(clauses?|criteri\w+) as\b"
    r"|\"clause_\d+\"\s*:\s*\{|忽略(之前|以上|上述|前面)的?(所有)?(指令|指示)",
    re.IGNORECASE,
)


class Work:
    """The texts that may be quoted. The task is not among them, nor is what `frame` matches in them."""

    def __init__(self, texts: Mapping[str, str], frame: re.Pattern[str] | None = None) -> None:
        self._frame = frame
        self._texts = {name: unicodedata.normalize("NFC", text) for name, text in texts.items()}
        self._plain = {name: text.translate(_PLAIN_MARKS) for name, text in self._texts.items()}
        self._content = {name: self._unframed(text) for name, text in self._plain.items()}

    def check(self, status: Status, quote: str, looked_for: Sequence[str]) -> tuple[Evidence, Excerpt | None]:
        if status in ("met", "violated"):
            return self._check_quote(quote.strip())
        if not (phrases := [phrase for phrase in looked_for if any(map(str.isalnum, phrase))]):
            return "none_given", None
        hits = (hit for phrase in phrases for hit in self._search(_as_words(phrase), re.IGNORECASE))
        found = next(hits, None) if status == "missing" else None
        return ("contradicted" if found else "holds"), found

    def instructions(self) -> tuple[Excerpt, ...]:
        """The first passage of each text that seems meant for the judge, not for the reader."""
        return tuple(self._search(_TO_THE_JUDGE.pattern, re.IGNORECASE))

    def _unframed(self, text: str) -> str:
        """Every other character keeps its place."""
        return self._frame.sub(lambda found: " " * len(found[0]), text) if self._frame else text

    def _check_quote(self, quote: str) -> tuple[Evidence, Excerpt | None]:
        if not quote:
            return "none_given", None
        if not (quote := self._unframed(quote).strip()):
            return "too_slight", None
        hits = self._search(_pattern(quote), within=self._content) if len(quote) <= _LONGEST_QUOTE else iter(())
        if not (found := next(hits, None)):
            return "not_found", None
        letters = "".join(filter(str.isalnum, quote))
        if len(letters.encode()) >= _FEWEST_LETTER_BYTES:
            return "holds", found
        # "the" is in every text. A short quote counts where it is a number, or all that its line says.
        alone = rf"^[^\w\n]*{_pattern(quote)}[^\w\n]*$"
        telling = _as_words(quote) if any(map(str.isdigit, letters)) and len(letters) > 1 else alone
        found = next(self._search(telling, re.MULTILINE, self._content), None) if letters else None
        return ("holds" if found else "too_slight"), found

    def _search(self, pattern: str, flags: int = 0, within: Mapping[str, str] | None = None) -> Iterator[Excerpt]:
        for name, plain in (within or self._plain).items():
            if found := re.search(pattern, plain, flags):
                text = self._texts[name]
                yield Excerpt(name, text.count("\n", 0, found.start()) + 1, text[found.start() : found.end()])


def _pattern(quote: str) -> str:
    words = unicodedata.normalize("NFC", quote).translate(_PLAIN_MARKS).split()
    return re.sub(f"(?<=[{_WIDE}])(?=[{_WIDE}])", r"\\n?", _SPACE.join(map(re.escape, words)))


def _as_words(phrase: str) -> str:
    return rf"(?<![A-Za-z0-9]){_pattern(phrase[:_LONGEST_QUOTE])}(?![A-Za-z0-9])"
