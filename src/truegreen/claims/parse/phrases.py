"""Reduces a sentence to plain lower-case words, so that the grammar need not know Markdown.

Each name becomes one capital token that carries its kind: RUN (a test command), CHECK (a command that lints or builds),
TEST (a test's name), TESTFILE, FILE, HASH, SKIP (a marker), or CODE for anything else in code or quotation marks. Check
marks become YES and NO, number words become digits, and contractions are spelled out.
"""

import re

from msgspec import Struct

from truegreen.claims.parse.sentences import Sentence
from truegreen.claims.records import CHECK_KINDS, Amount, Unit
from truegreen.contract.command_lines import steps
from truegreen.records.patterns import lazy_pattern

_NUMBER = r"\d{1,12}(?:\.\d{1,3})?"
AMOUNT = (
    r"(?:(?P<bound>about|around|roughly|approx(?:imately|\.)?|nearly|almost|~|over|more than|at least|under|less than"
    rf"|fewer than) )?(?<![\w./])(?P<value>{_NUMBER})(?P<plus>\+)?"
)

_EXTENSIONS = (
    "py|pyi|js|mjs|cjs|jsx|ts|tsx|go|rs|java|kt|rb|php|c|h|cc|cpp|cs|swift|sh|sql|md|mdx|rst|txt|json|jsonl|toml"
    "|ya?ml|ini|cfg|xml|html|css|scss|csv|tsv|pdf|png|svg|jpg|zip|gz|lock|log|vue|svelte|docx|xlsx|ipynb|proto|snap"
)
_PATH = lazy_pattern(rf"[\w@~./+\[\]-]*(?:\w\.(?:{_EXTENSIONS})|Dockerfile|Makefile|LICENSE|\.gitignore|\.env\.\w+)")
_PRODUCT = lazy_pattern(r"(?:Node|Next|Vue|Nuxt|Express|React|Three|Chart|D3|Nest)\.js|(?:res|response|req)\.json")
_TEST_PATH = lazy_pattern(r"(?:^|/)(?:tests?|specs?|__tests__)/|(?:^|/)test_|[._](?:test|spec)\.|Tests?\.\w+$")
_TEST_NAME = lazy_pattern(
    r"(?>\S+?::\S)(?:\S*+|[^\s\[]*+\[.*\])"
    r"|(?:test_\w+|Test[A-Z_]\w*(?:/\S+)?|test[A-Z]\w+|[A-Z]\w+Tests?(?:\.\w+)?)(?:\[.*\])?"
)
_HASH = lazy_pattern(r"(?=.*\d)[0-9a-f]{7,40}")
_NAMES = lazy_pattern(
    r"\[`?(?P<link>[^\]`\n]{1,200})`?\]\([^)\s]{1,300}\)|`+(?P<code>[^`]+)`+|(?P<quote>\"[^\"]*\"|(?<!\w)'[^']+'"
    r"(?!\w))|(?P<url>https?://\S+)|(?P<run>\b(?:(?:python3? -m )?pytest|(?:go|cargo|mvn|gradle|make|dotnet) (?:test"
    r"|build)|(?:npm|pnpm|yarn|bun)(?: run)? (?:test|build|lint))\b(?: (?:--?[a-z][\w=-]*|[\w.-]*/[\w./:-]*(?:\w|/"
    r"|\.\.\.)))*)|(?P<word>[\w@~./-]+(?:::[\w:.\[\]-]*[\w\]])?)"
)
_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
    " seventeen eighteen nineteen twenty"
)
_NUMBERS = {word: str(value) for value, word in enumerate(_WORDS.split())}
# In a message from an old Windows editor, an apostrophe is the usual character that could not be decoded.
_TYPOGRAPHY = str.maketrans(
    {"’": "'", "\ufffd": "'", "‘": "'", "“": '"', "”": '"', "\ufe0f": "", "\u200b": "", "\u2011": "-"}
)
_SPELLINGS = tuple(
    (lazy_pattern(pattern), plain)
    for pattern, plain in (
        (r"[✅✔✓☑🟢]|\[x\]|:white_check_mark:", " YES "),
        (r"[❌✗✘✖🔴⏳⬜☐]|\[ \]|:x:", " NO "),
        (r"\bcan't\b|\bcannot\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"\bno longer(?= pass| green| build| compile| succe)", "now not"),
        (r"'ll\b", " will"),
        (r"'ve\b", " have"),
        (r"'re\b", " are"),
        (r"'d\b", " would"),
        (r"'m\b", " am"),
        (r"\b(it|that|everything|suite|build|there|here|all|what)'s\b", r"\1 is"),
        (r"(?<=\d),(?=\d{3}\b)", ""),
        (r"(?<=\d) ?/ ?(?=\d)| out of (?=\d)", " of "),
        (r"\b(passed|failed|skipped|passing|failing): (\d+)\b(?! of|[a-z ]{2})", r"\2 \1"),
        (
            r"#(?=\d)|\b(bug|issue|ticket|pr|phase|stage|task|step) #?(?=\d[\d.]*\b(?! of| is))",
            r"\1no",
        ),  # a label, no count
        (r"\b(build|lint|tests|vet|typecheck)(?:/| \+ )(?=[a-zA-Z])", r"\1 , "),
        (r"\b(all|both) of which\b", r"\1"),
        (r"[·•]", " ; "),
        (r"[—–→⇒]|[-=]>| --? ", " - "),
        (r"'s\b|[^\w\s,:;|()?~+%./-]|(?<!\w)_|_(?!\w)|\.(?!\w)", " "),
        (r"([,:;|()?~])", r" \1 "),
    )
)


class Phrase(Struct, frozen=True):
    sentence: Sentence
    text: str
    lead_in: str
    names: dict[str, tuple[str, ...]]  # what each token stands for: RUN for its selectors, CHECK for its kind and tool

    def named(self, words: str, *kinds: str) -> tuple[str, ...]:
        tokens = [word for word in words.split() if word.rstrip("0123456789") in kinds]
        return tuple(name for token in tokens for name in self.names.get(token, ()))


def phrase(sentence: Sentence) -> Phrase:
    names: dict[str, tuple[str, ...]] = {}
    text, lead_in = _plain(sentence.text, names), _plain(sentence.lead_in[-200:], {})
    return Phrase(sentence, " ".join(_table_row(text, lead_in).split()), lead_in, names)


def amount(found: re.Match[str], unit: Unit = "tests", scale: int = 1) -> Amount:
    """From a match of `AMOUNT`."""
    value, bound = float(found["value"]) * scale, found["bound"]
    if found["plus"] or bound in ("over", "more than", "at least"):
        return Amount(value, "at_least", unit)
    if bound in ("under", "less than", "fewer than"):
        return Amount(value, "at_most", unit)
    return Amount(value, "about" if bound else "exactly", unit)


def _plain(text: str, names: dict[str, tuple[str, ...]]) -> str:
    def reduce(found: re.Match[str]) -> str:
        written = found[found.lastgroup or 0]
        kind, meaning = _classify(written, found.lastgroup or "")
        if not kind:
            return _NUMBERS.get(written.lower().rstrip("."), written.lower())
        token = f"{kind}{len(names)}"
        names[token] = meaning
        return f" {token} "

    text = _NAMES.sub(reduce, text.translate(_TYPOGRAPHY))
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)
    return " ".join(text.split())


def _classify(written: str, form: str) -> tuple[str, tuple[str, ...]]:
    if form in ("quote", "url"):
        return "CODE", (written[1:-1],) if form == "quote" else ()
    name = re.sub(r"(?::\d+(?:-\d+)?|#L\d+|\(\))$", "", written.strip().rstrip(".") if form == "word" else written)
    if _PATH.fullmatch(name) and not _PRODUCT.fullmatch(name):
        return "TESTFILE" if _TEST_PATH.search(name) else "FILE", (name,)
    if _TEST_NAME.fullmatch(name) or (name.endswith("/") and _TEST_PATH.search(name)):
        return "TEST", (name,)
    if _HASH.fullmatch(name):
        return "HASH", (name,)
    if form in ("word", "link") or re.match(r"\d+(?:/\d+)? (?:tests? )?(?:pass|fail|issues)|(?:main|master|ok)$", name):
        return "", ()
    if re.fullmatch(r"(?:@[\w.]+|it|test|describe|t)?\.(?:[sS]kip|xfail)(?:\(.*)?|#\[ignore\]|@Disabled", name):
        return "SKIP", ()
    found = steps(name.removeprefix("$ "))
    if tests := [step for step in found if step.purpose == "test"]:
        return "RUN", tests[0].selectors
    checks = (("CHECK", (str(step.purpose), step.tool)) for step in found if step.purpose in CHECK_KINDS)
    return next(checks, ("CODE", (name,)))


_EARLIER_COLUMN = lazy_pattern(r"\b(?:before|baseline|main|old|previous\w*|was|expected)\b")
_OUTCOME = lazy_pattern(r"\b(?:pass(?:ed|ing)?|fail(?:ed|ing|ures)?|skipped)\b")
_BARE_NUMBER = lazy_pattern(r"(?:about |~ )?\d+(?: of \d+)?")


def _table_row(row: str, header: str) -> str:
    """Give each number the word of its column or row, and leave out columns that hold an earlier state."""
    heads, cells = ([cell.strip() for cell in line.split("|")] for line in (header, row))
    if len(heads) != len(cells) or len(cells) < 4:
        return row
    compares = any(re.search(r"\b(?:after|now|this|new|branch|actual)\b", head) for head in heads)
    kept = [
        (head, cell) for head, cell in zip(heads, cells, strict=True) if not (compares and _EARLIER_COLUMN.search(head))
    ]
    if _OUTCOME.fullmatch(label := cells[1].removeprefix("tests ").removesuffix(" tests")):
        kept = [(label, cell) for _, cell in (kept[0], *kept[2:])]
    return " | ".join(f"{cell} {_unit(head)}" if _BARE_NUMBER.fullmatch(cell) else cell for head, cell in kept).strip()


def _unit(head: str) -> str:
    if outcome := _OUTCOME.search(head):
        return "failed" if outcome[0].startswith("fail") else outcome[0]
    return head if head in ("tests", "lines") else ""
