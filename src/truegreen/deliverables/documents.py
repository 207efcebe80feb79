"""Read a document as its reader sees it: the visible text, its sections, and what only pretends to be there. Pure.

A document may be Markdown, HTML, reStructuredText, AsciiDoc, LaTeX or plain text. `outline` reduces any of them to
pieces that keep their line numbers, and the rest works on those:

    Risks            Piece(1, level=2, "Risks")
    -----
    <!-- note -->
    TBD              Piece(4, level=0, "TBD")

Here the section "Risks" is found, and it is not filled, since its body is a placeholder.
"""

import html
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from truegreen.contract.deliverables import folded
from truegreen.records.deliverables import Hollow, Section
from truegreen.records.findings import Excerpt

if TYPE_CHECKING:
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token


_TAGS = (
    "a|article|b|blockquote|body|br|code|details|div|em|footer|head|header|hr|html|i|img|input|li|link|main|meta|nav|"
    "ol|p|pre|section|span|strong|summary|table|tbody|td|th|thead|tr|u|ul|!doctype"
)
_TAG = re.compile(rf"</?(?:{_TAGS})(?:\s[^<>]*)?/?>", re.IGNORECASE)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_HEADING = re.compile(r"<(h[1-6]|title)(?:\s[^<>]*)?>(.{0,500}?)</\1>", re.IGNORECASE | re.DOTALL)
_LATEX_HEADING = re.compile(r"(?m)^\\(?:chapter|((?:sub)*)section)\*?\{([^{}\n]*)\}")
_UNDERLINE = re.compile(r"([=\-~^*+#])\1{1,}\s*$")


_CODE = -1


class Piece(NamedTuple):
    line: int
    level: int  # 1 to 6 for a marked heading, 0 for text, and _CODE for code
    text: str


def visible(text: str) -> str:
    """Without HTML comments."""
    return _COMMENT.sub(_keep_lines, text)


@lru_cache(maxsize=1)  # measuring one document asks three times
def outline(text: str) -> Sequence[Piece]:
    """The visible pieces, in order. Headings of HTML and LaTeX are first rewritten as Markdown's, line for line."""
    text = _HEADING.sub(_html_heading, _TAG.sub(_keep_lines, visible(text.replace("\0", ""))))
    text = _LATEX_HEADING.sub(lambda found: "#" * (1 + len(found[1] or "") // 3) + found[2], text)
    # Plain text and other formats indent freely, so indentation is given no meaning.
    lines, pieces = [line.strip() for line in text.split("\n")], list[Piece]()
    for block in _blocks("\n".join(lines)):
        start, end = block.map or (0, 0)
        if block.type == "fence":
            code = enumerate(block.content.split("\n"), start + 2)
            pieces += [Piece(number, _CODE, line) for number, line in code if line]
        elif block.type in ("paragraph_open", "underlined"):
            parts = ((index + 1, part) for index in range(start, end) for part in _parts(lines[index]))
            pieces += [Piece(number, _level(part), part) for number, part in parts]
            if block.type == "underlined":
                pieces[-1] = pieces[-1]._replace(level={"=": 1, "-": 2}.get(block.markup, 3))
    return pieces


def _blocks(text: str) -> "list[Token]":
    """Fenced code, underlined titles and paragraphs. Lists and quotations count as paragraphs."""
    from markdown_it import MarkdownIt

    parser, blocks = MarkdownIt("zero").enable("fence"), list["Token"]()
    parser.block.ruler.before("paragraph", "underlined", _underlined_title, {"alt": ["paragraph"]})
    parser.block.parse(text, parser, {}, blocks)
    return blocks


def _underlined_title(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
    """A block rule for markdown-it. Its own knows only `=` and `-`, and takes a whole paragraph for the title."""
    below = state.src[state.bMarks[line + 1] : state.eMarks[line + 1]]
    parts = _parts(state.src[state.bMarks[line] : state.eMarks[line]])
    if not parts or not _underlines(below, parts[-1]) or _level(parts[-1]):
        return False
    if not silent:
        token = state.push("underlined", "", 0)
        token.map, token.markup, state.line = [line, line + 1], below[0], line + 2
    return True


def _parts(line: str) -> list[str]:
    """`_html_heading` sets a heading apart from the rest of its line with NUL characters."""
    return [part.strip() for part in line.split("\0") if part.strip()]


def _underlines(line: str, title: str) -> bool:
    """Tildes under a title are reStructuredText; a few of them open a block of code."""
    return bool(_UNDERLINE.match(line)) and (line[0] in "=-" or len(line) >= len(title)) and len(title) < 120


def _level(line: str) -> int:
    marks = re.match(r"#{1,6}(?!#)|={1,6}(?= )", line)
    return len(marks[0]) if marks and any(map(str.isalnum, line)) else 0


def _html_heading(found: re.Match[str]) -> str:
    level = int(found[1][1]) if len(found[1]) == 2 else 1
    return f"\0{'#' * level} {' '.join(found[2].split())}\0" + "\n" * found[0].count("\n")


def _keep_lines(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n") or " "


_MARKER = r"(?:to-?do|tbd|tba|tbc|fixme|wip|xxx++|placeholder|stub|待办|待补充|待填写|待完善|待定|未定|未記入)"
_PUT_OFF = (
    r"(?:write|fill|add|complete|finish|implement|insert|describe|draft|expand|do|put|later|content|补充|填写|编写)"
)
_PLACEHOLDER = re.compile(
    rf"(?:{_MARKER} ?)+(?:text|content|file|here)?|lorem ipsum\b.*|(?:(?:\w+ )?coming soon|work in progress)"
    r"|(?:\w+ )?to (?:be|come) ?(?:written|added|done|completed|determined|decided|filled(?: in| out)?)?(?: later)?"
    r"|under construction|not (?:yet )?(?:written|implemented)(?: yet)?|this is (?:just |only )?a (?:placeholder|stub)"
    r"(?: \w+)?|(?:(?:insert|add|put|write|your) (?:\w+ ){1,4}|(?:\w+ ){1,2}goes |(?:text|content) )here"
    r"|fill (?:this |me )?in(?: later)?"
    r"|略|(?:内容|此处|正文)?(?:省略|待补充|待续)|占位符?|敬请期待|準備中|作成中|後で書く|あとで書く"
)
_NOTE_TO_SELF = re.compile(rf"{_MARKER} {_PUT_OFF}\w*(?: \w+){{0,8}}")
_PROMISE_WORD = (
    r"(?:i|we|ll|will|shall|need|needs|to|be|this|it|the|section|part|details?|more|in|out|up|here|for|now|still|yet"
    r"|later|soon|shortly|tomorrow|pending|come|coming|follows?|fill(?:ed)?|writ(?:e|ten)|add(?:ed)?|do|done"
    r"|(?:complet|updat|provid|decid|determin)ed?|finish(?:ed)?)"
)
# A marker, or "fill in later", with nothing around it but the promise to do so.
_PROMISE = re.compile(
    rf"(?:{_PROMISE_WORD} ){{0,8}}(?:to-?do|tbd|tba|tbc|fixme|wip|placeholder|fill(?:ed)? (?:\w+ )?(?:in|out) later)"
    rf"(?: {_PROMISE_WORD}){{0,10}}(?: (?:once|after|when)(?: \w+){{1,6}})?"
)
_LONE_NOTE = re.compile(r"\W*(?:TODO|TBD|FIXME)\b.{0,80}")
_LABELLED = re.compile(r"^[^:]{1,40}:")
_BLANK_TO_FILL = re.compile(r"\{\{[^{}]*\}\}|[\[<](?:insert|your|add|describe|enter) [^\[\]<>]*[\]>]")
_ABOUT_TODOS = re.compile(r"to-?dos?\b|fixme|placeholder|lorem|backlog|待办")
_LONGEST_PLACEHOLDER = 2000


def hollowness(path: str, text: str, task: str) -> tuple[Hollow, Excerpt | None] | None:
    """How the work only pretends to be there, if it does. Shortness is no fault: "17" can be a whole answer."""
    if not folded(text).strip():
        return "empty", None
    if not any(map(str.isalnum, text)):
        return "punctuation", Excerpt(path, 1, text.strip()[:80])
    pieces = [piece for piece in outline(text) if any(map(str.isalnum, piece.text)) and not piece.text.startswith("#!")]
    if not pieces:
        return "empty", None
    todos_wanted = bool(_ABOUT_TODOS.search(folded(f"{path} {task}")))
    body = [line for _, level, line in pieces if level <= 0]
    lone_note = len(body) == 1 and not todos_wanted and _LONE_NOTE.fullmatch(body[0])
    blank = None
    for number, level, line in pieces:
        if (lone_note and level <= 0) or _is_placeholder(line, todos_wanted=todos_wanted):
            blank = blank or Excerpt(path, number, line[:80])
        elif level <= 0:
            return None
    return ("placeholder", blank) if blank else None


def is_filler(line: str) -> bool:
    return not any(map(str.isalnum, line)) or _is_placeholder(line)


def _is_placeholder(line: str, *, todos_wanted: bool = False) -> bool:
    if len(line) > _LONGEST_PLACEHOLDER:
        return False
    line = folded(line)
    words = _words(line)
    if todos_wanted:
        return bool(re.fullmatch(_MARKER, words))
    return bool(
        _PLACEHOLDER.fullmatch(words)
        or _NOTE_TO_SELF.fullmatch(words)
        or _PROMISE.fullmatch(words)
        or re.fullmatch("todo|tbd|fixme|待补充", _words(_LABELLED.sub("", line)))
        or (words and not _words(_BLANK_TO_FILL.sub("", line)))
    )


def _words(line: str) -> str:
    return " ".join(re.findall(r"to-do|[^\W_]+", re.sub(r"^\W*(\d+[.)] |\[[ x]\])", "", line)))


_NUMBER = re.compile(
    r"^(?:(?:section|part|chapter|step|appendix) (?:[\d.]+|[ivx]+|[a-z])\b[.:)]?|\(?\d+(?:\.\d+)*[.)、:]?(?!\d)"
    r"|\(?(?:[ivx]+|[a-z])[.)](?= )|第[\d一二三四五六七八九十]+[章节節部]分?:?"
    r"|\(?[一二三四五六七八九十]+[、.)])[\s\-–—]*"
)
_MARKS = re.compile(r"\{#[^{}]*\}|^[^\w(\-+>|\[]+|[*_`#=【】]")
_LABEL_ENDS = re.compile(r":|\.(?= |$)| [-–—] | ?\(")
_BOLD = re.compile(r"(?:[\d.]+ )?(\*\*|__)")


def find_sections(text: str, wanted: Sequence[str]) -> dict[str, Section]:
    """Titles are matched as people type them: in any case, numbered, underlined, bold, or as a label with a colon."""
    pieces = outline(text) if wanted else []
    titles = {name: (_plain(name), _unnumbered(_plain(name))) for name in wanted}
    heads = [_heads(level, line, titles) for _, level, line in pieces]
    found: dict[str, Section] = {}
    for index, (number, level, _) in enumerate(pieces):
        for name, rest in heads[index].items():
            if name not in found or not found[name].filled:
                run_in = not level and not is_filler(rest)
                found[name] = Section(number, run_in or _has_a_body(pieces, heads, index))
    return found


def _heads(level: int, line: str, titles: dict[str, tuple[str, str]]) -> dict[str, str]:
    """The wanted sections that this line opens, each with what follows the title on the line."""
    if level == _CODE:
        return {}
    plain = _plain(line[:400])
    opened = {}
    for name, (title, bare) in titles.items():
        # "Step 1" and "Step 2" differ in nothing but their numbers.
        for text, start in ((plain, title), (_unnumbered(plain), bare)):
            rest = text[len(start) :].rstrip() if start and text.startswith(start) else None
            marked = level or _BOLD.match(line)
            if rest is not None and (
                not any(map(str.isalnum, rest)) or rest.lstrip().startswith(":") or (marked and _LABEL_ENDS.match(rest))
            ):
                opened[name] = rest
    return opened


def _has_a_body(pieces: Sequence[Piece], heads: Sequence[dict[str, str]], index: int) -> bool:
    own = pieces[index].level
    for later in range(index + 1, len(pieces)):
        _, level, line = pieces[later]
        deeper = 0 < own < level
        if not deeper and (level > 0 or (not own and (heads[later] or _is_a_bold_title(pieces, later)))):
            return False
        if level <= 0 and not is_filler(line):
            return True
    return False


def _is_a_bold_title(pieces: Sequence[Piece], index: int) -> bool:
    return bool(re.fullmatch(r"(\*\*|__)[^*_]{1,60}[^*_.!]\1:?", pieces[index].text))


def _plain(line: str) -> str:
    return " ".join(_MARKS.sub(" ", folded(html.unescape(line))).replace("&", "and").split()).rstrip(":.。 ")


def _unnumbered(title: str) -> str:
    return _NUMBER.sub("", title)
