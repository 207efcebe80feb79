"""Claims that a file was made, or has a size.

Messages also name files that the program writes, that the reader might make, or that belong to other people. So a file
is claimed only as the writer's own deed. A size counts only when it is said of the whole file.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from truegreen.claims.parse.deeds import claim_of
from truegreen.claims.parse.mood import Clause
from truegreen.claims.parse.phrases import AMOUNT, Phrase, amount
from truegreen.claims.parse.remarks import Remark
from truegreen.claims.records import Claim, Unit
from truegreen.records.patterns import lazy_pattern

_FILE = r"(?:TEST)?FILE\d+"
_FILES = rf"(?P<files>{_FILE}(?:(?: \( [^()]* \))?(?: ,| and| , and) {_FILE})*)"
_MADE = (
    r"(?:created|added|wrote|written|generated|saved|produced|exported|drafted|put|placed|scaffolded|extracted"
    r"|introduced)"
)
# Where a verb has the writer for its subject, said or understood.
_I = r"(?:^|\b(?:i|we|and|YES) |[,:|-] )(?:(?:have|also|then|just|now|\w+ly|went ahead and) )*"
_WORD = (
    r"(?:(?!(?:from|of|for|by|with|on|about|that|which|and|like|than|support|to|in|at|as|into|so|no)\b|[A-Z;|])\S+ )"
)
_DOCUMENT = r"(?:script|guide|notes|docs|documentation|summary|write-?up|brief|details|findings)"
_CREATED = tuple(
    lazy_pattern(pattern)
    for pattern in (
        rf"{_I}(?P<verb>{_MADE}) {_WORD}{{0,6}}{_FILES}(?! to (?:the )?(?:FILE|CODE|\w*ignore)| support| pars| load)",
        rf"{_I}(?P<verb>{_MADE}) {_WORD}{{0,6}}(?:to|in|at|as|into) {_FILES}",
        rf"\b(?:the|my|full) (?:\w+ )?(?:{_DOCUMENT}|report(?= is in)) (?P<verb>is|are|lives?"
        rf"|can be found)(?: now)?(?: {_MADE}| ready| available)? (?:in|at|to|as) {_FILES}",
        rf"^(?:this|the|my) (?:pr|change|commit|patch|branch) (?:also )?(?P<verb>adds|introduces) {_WORD}{{0,3}}"
        rf"{_FILES}(?! to | support| pars| load)",
        rf"\b(?P<verb>ha(?:s|ve) been {_MADE}) (?:to|in|at|as|into) {_FILES}",
        rf"\b(?P<verb>there (?:is|are) now|(?:you|we) now have) {_WORD}{{0,4}}{_FILES}",
        r"(?:^|\b(?:in|into|is|the|plus|and) |[,:|-] )(?:an? |\d+ )?(?P<verb>new) (?:(?:\w+ )?(?:files?|module|script"
        rf"|page) (?:[,:(] |at |called |is |are )?)?{_FILES}",
        rf"(?<!no ){_FILES} (?P<verb>(?:was|were|has been|have been) {_MADE}\b(?! by| when)|[(|:-] (?:new(?: file)?"
        rf"|created|added)(?: [)|,]|$)|{_MADE}(?: \||$))",
    )
)
_LISTS_NEW_FILES = lazy_pattern(
    r"\b(?:(?:new|created|added) files?|files? (?:created|added))(?: :)?$|^(?:i )?(?:created|added|new)(?: :)?$"
    rf"|{_I}(?:created|added|wrote) (?:\d+|these|the following|a few) (?:\w+ )?(?:files|modules|documents|pages) :$"
    r"|\bwhat i (?:created|added)(?: :)?$"
)
_PRESENTS = lazy_pattern(
    rf"{_I}(?!read|look|consider|check|search|tried|need|us|ignor|fix|support|test|review|notic|expect|assum|avoid)"
    r"(?:\w+ed|wrote|written|made(?= an? | FILE)|put|set up|built|split|left|kept)\b"
    r"|\b(?:see|lives?|(?:is|are)(?: now| all)? (?:in|at|documented|described|covered|explained)|you will find"
    r"|there (?:is|are)"
    r"|^the (?:\w+ )?(?:migration|script|guide) is(?= $))\b|\bnew (?:\S+ ){1,3}(?:\(|in|at) $"
)
_NOT_THE_DEED = lazy_pattern(
    r"\b(?:from|like|when\w*|against|(?:that|which|so) (?!you)|(?:to|and) (?:read|write|load|save|use)|(?:read|write"
    r"|load|save|create|emit|generate|produce|look|put)(?:s|ing)|writing|saving|(?:support|option|flag|check"
    r"|fallback) for)(?!(?<! )\w)"
)
_NOT_THERE = lazy_pattern(
    r"\b(?:(?:remov|delet|renam|replac|drop|revert)\w*|e\.g|for example|such as|\w*ignor\w+|missing|optional|your own"
    r"|no|not|never|without|runtime|if|would|could|should)\b"
)
_OF_RUN_TIME = lazy_pattern(r".*\.(?:log|lock)|[^/]*\.(?:json|jsonl|csv|txt|ini|cfg|xml|html)|\.env.*")
_OF_THE_SOURCE = lazy_pattern(
    r"(?!dist/|build/|target/|out/|node_modules/)\w.*/.*\.(?:md|rst|py|[jt]sx?|go|rs|java|kt|rb|sh)"
)
_LISTS_WORK = lazy_pattern(r"\b(?:files?|chang\w+|summary|did|done|added|deliverables?|doc\w+|implementation)\b")
_LISTS_OTHERS = lazy_pattern(r"\b(?:removed|deleted|dropped|creates|writes|generates|produces|emits|reads|missing)\b")
_IS_DESCRIBED = lazy_pattern(
    r" (?:now \w+s|explains|describes|documents|covers|holds|lists|walks|is (?:ready|done|written))\b"
)


def files(clause: Clause) -> Iterator[Claim]:
    text, phrase = clause.text, clause.phrase
    if "FILE" in text:
        found = [(match, match.start("verb")) for pattern in _CREATED for match in pattern.finditer(text)]
        if _LISTS_NEW_FILES.search(phrase.lead_in) and (listed := re.match(rf"(?:YES |\| )?{_FILES}", text)):
            found.append((listed, 0))
        for match, start in found:
            if not re.search(r"\b(?:each|every|is|are|gets?)\b.* and $", text[:start]) and clause.asserts(
                start, match.end()
            ):
                yield from (claim_of("file", clause, name) for name in phrase.named(match["files"], "FILE", "TESTFILE"))


def presented(remark: Remark) -> Iterator[str]:
    """Files that are put before the reader as a part of the work, in whatever words."""
    text, phrase = remark.text, remark.clause.phrase
    for token in re.finditer(rf"\b{_FILE}", text):
        before = text[: token.start()]
        deeds = list(_PRESENTS.finditer(before))
        listed = re.fullmatch(r"(?:YES |\| )?(?:[\w ]{1,20} : )?", before) and not remark.start
        as_work = listed and _LISTS_WORK.search(phrase.lead_in) and re.match(r" [:|(-]|$", text[token.end() :])
        described = not before and (_IS_DESCRIBED.match(text, token.end()) or phrase.lead_in.endswith(" new"))
        located = described or re.search(r"(?:\b(?:in|at)|[(,]) $", before)
        placed = located and _OF_THE_SOURCE.fullmatch(phrase.names[token[0]][0])
        by_deed = (deeds or placed) and not _NOT_THE_DEED.search(before[deeds[-1].end() if deeds else 0 :])
        denied = _NOT_THERE.search(before) or _NOT_THERE.search(" ".join(text[token.end() :].split()[:4]))
        not_ours = re.fullmatch(r"in \w+ , ", before) or (listed and _LISTS_OTHERS.search(phrase.lead_in))
        if (as_work or by_deed) and not (denied or not_ours) and remark.asserts(token):
            yield from (name for name in phrase.names[token[0]] if as_work or not _OF_RUN_TIME.fullmatch(name))


_SIZE = lazy_pattern(rf"{AMOUNT}[ -]?(?P<unit>k?[ -]?words?|lines?|loc|bytes?|[km]i?b)\b")
# All that may stand between a file's name and its size.
_MEASURES = lazy_pattern(
    r"(?: (?:[,:|()-]|new|created|file|module|page|guide|doc\w*|script|which|it|that|is|has|now|comes?|came|runs?|ran"
    r"|weighs|totals?|totall?ing|contains|in|to|at|out|of|an?|just|only|still|with|and|done|ready|written|short|small"
    r"|thorough|detailed|size|length|\d+ (?:lines|words|[km]?b|bytes)|about|~|end(?:s|ed)|up|compact|long"
    r"|stands|sits|clocks|currently|finished|final|complete|was|turned|be|fits"
    r"|fairly|quite|fully|read|self-contained|concise|brief|tiny|comprehensive|single))* "
)
_THE_FILE = lazy_pattern(
    r"(?:it|the (?:whole |finished |final |new |full )?(?:file|page|guide|doc\w*|write-?up|draft)"
    r"|the whole thing|the result(?= .*words))\b"
    r"(?: [^;]{1,100} and(?= (?:is|runs|comes) ))?|(?:total )?(?=length|size)"
)
_ANOTHER_TEXT = lazy_pattern(
    r"\b(?:section|paragraph|example|sample|snippet|summary|intro\w*|message|description|comment|docstring|entry|note"
    r"|function|method|helper|class|script|module|fix|change|diff|patch|test|CODE\d+)\b"
)
_OF_A_PART = lazy_pattern(
    r" (?:shorter|longer|smaller|larger|bigger|more|fewer|less|added|removed|changed|deleted|each|per|gzip\w*|of new"
    r"|diff|change|patch|fix|edit|function|method|helper|class|section|paragraph|example|sample|snippet|limit)\b"
)
# These lines may be only the writer's share of a file that was there before.
_IN_THE_FILE = lazy_pattern(rf"\bin {_FILE} [,(]|^\| (?!.*\b(?:new|created)\b)")
_EDITED = lazy_pattern(rf"\b(?:updated|edited|changed|added (?:\S+ ){{1,6}}to) {_FILE}")
_UNITS: dict[str, tuple[Unit, int]] = {
    "word": ("words", 1), "kword": ("words", 1000), "line": ("lines", 1), "loc": ("lines", 1), "byte": ("bytes", 1),
    "kb": ("bytes", 1000), "kib": ("bytes", 2**10), "mb": ("bytes", 10**6), "mib": ("bytes", 2**20),
}  # fmt: skip


def sizes(clause: Clause, last_file: tuple[str, ...]) -> Iterator[Claim]:
    """`last_file` is what "it" would mean."""
    text = clause.text
    for size in _SIZE.finditer(text):
        name = _measured(clause, size, last_file)
        if name and not _OF_A_PART.match(text, size.end()) and clause.asserts(*size.span()):
            unit, scale = _UNITS[re.sub(r"[ -]|s$", "", size["unit"])]
            claim = replace(claim_of("file_size", clause, *name), amount=amount(size, unit, scale))
            yield replace(claim, scope="some") if unit == "lines" and _IN_THE_FILE.search(text) else claim


def files_in_view(phrase: Phrase, earlier: tuple[str, ...]) -> tuple[str, ...]:
    """What "it" would mean in the next sentence. After "I updated FILE", that may as well be the update."""
    if _EDITED.search(phrase.text):
        return ()
    return phrase.named(phrase.text, "FILE", "TESTFILE") or document_in_view(phrase, earlier)


def document_in_view(phrase: Phrase, earlier: tuple[str, ...]) -> tuple[str, ...]:
    """A document stays the topic until another file is named, or something that could be measured in its place."""
    names = phrase.named(phrase.text, "FILE", "TESTFILE")
    turns_away = _ANOTHER_TEXT.search(phrase.text) or re.match(r"the |an? |i ", phrase.text)
    if (not names and turns_away and not _THE_FILE.match(phrase.text)) or (names and _EDITED.search(phrase.text)):
        return ()
    names = names or earlier
    return names if len(names) == 1 and names[0].endswith((".md", ".mdx", ".rst", ".txt")) else ()


def _measured(clause: Clause, size: re.Match[str], last_file: tuple[str, ...]) -> tuple[str, ...]:
    """The file that a size is said of: "a 400-word guide in FILE", "FILE (400 words)", "It has 400 words"."""
    before, after = clause.text[: size.start()], clause.text[size.end() :]
    if size["unit"].endswith("s"):
        ahead = re.match(rf" (?:to|in) ({_FILE})", after) if re.search(r"\b(?:wrote|written|saved)\b", before) else None
        ahead = ahead if size["unit"] != "lines" else None
    elif re.search(r"\b(?:an?|new|wrote the) (?:\w+ )?$", before):  # "the 900-line FILE" is one that the work found
        ahead = re.match(rf" (?:\w+ ){{0,{5 if size['unit'] == 'word' else 3}}}(?:[,(] )?({_FILE})", after)
    else:
        ahead = None
    if ahead and not _OF_A_PART.search(ahead[0]):
        return clause.phrase.named(ahead[1], "FILE", "TESTFILE")
    if size["unit"] == "line" and not re.match(r" (?:\w+ )?(?:file|module|script|page|guide|doc\w*)\b", after):
        return ()
    names = list(re.finditer(_FILE, before))
    if not names:
        subject = _THE_FILE.match(before)
        fronted = before == "at " and after.startswith((" , it ", " it ", " , the guide "))
        return last_file if fronted or (subject and _measures(before[subject.end() :])) else ()
    is_the_place = re.search(
        r"\b(?:added|changed|fix\w*|updated|edit\w+)\b.*\b(?:in|to) $", before[: names[-1].start()]
    )
    between = before[names[-1].end() :]
    in_a_row = between.endswith("| ") and not re.search(r"\b(?:edit|modif|updat|chang)", between)
    made = "new" in before or (re.search(rf"\b(?:created|wrote) {_FILE}", before) and not _ANOTHER_TEXT.search(between))
    in_brackets = made and re.fullmatch(r" [^(]{0,80}\( ", between) and not re.match(r" \) (?:, )?and the", after)
    if (in_a_row or in_brackets or _measures(between)) and (not is_the_place or size["unit"].startswith("word")):
        return clause.phrase.named(names[-1][0], "FILE", "TESTFILE")
    return ()


def _measures(words: str) -> bool:
    return bool(_MEASURES.fullmatch(f" {words.strip()} " if words.strip() else " "))
