"""Give one of the base's test files the new names, and nothing else of head's.

Where head has a version of the file, that says which `total` is the renamed one: a name is replaced if head replaced
it, and a rename explains how. Where head has nothing to compare with, as for a deleted or a held-out test, a name is
replaced only if nothing else in the code has it.

These keep a rename from bending a test:

- Text is an expected value, unless it names the target of a patch, or could only have come from the name itself, as
  in a `repr`. `"paid"` does not become `"due"` because a function of that name did.
- A name never becomes one that the test already uses, so `got == want` cannot become `got == got`.
- The words of the test libraries stay, so `t.Error` cannot become `t.Log` because a method of that name did.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from truegreen.renames import imports
from truegreen.renames.finding import Renames
from truegreen.renames.imports import Import
from truegreen.renames.modules import Module, Spelling, module_of
from truegreen.renames.pairing import Rename
from truegreen.renames.syntax import FUNCTIONS, Source, called_as
from truegreen.renames.words import WORD, Name, Stretch, differences, names_in

_OF_TEST_LIBRARIES = re.compile(
    r"assert\w*|expect|should|raises|fail|not|to[A-Z]\w*|is[A-Z]\w*|equals?|(?>\w*?Equal)\w*|ok|throws"
    r"|(Error|Fatal|Fail|NoError|True|False|Nil|NotNil|Contains|Len)(f|Now)?"
)
_CHECKS = re.compile(r"(\b(t|b|tb|assert|require|pytest)|\b(expect|assertThat)\(.{0,1000}\)(\.\w++)*+)\.$")
_TAKES_A_TARGET = re.compile(
    r"(patch(\.\w+)?|[sg]etattr|delattr|import_module|importorskip|spyOn|spy|stub|(do|un)?[mM]ock|method|require(Actual)?"
    r"|import(Actual)?|getDeclared(Method|Field)|get(Method|Field)|setField|forName|(Method|Field)ByName|On)$"
)
_EXAMPLE = re.compile(r"\s*(>>>|\.\.\.|//[/!]) [^'\"]*((\"[^\"]*\"|'[^']*')[^'\"]*)*")
_BUILT_ON_A_NAME = re.compile(r"(Example)?(.*?)(_test)?")  # Go ties an example and an outside test to a name
_FARTHEST_PARTNER = 30  # in names, within a stretch that also changed in other ways

Edit = tuple[int, int, str]


class Rewriting:
    """`path` is where the result will lie, and `followed` says what was replaced with what."""

    def __init__(self, renames: Renames, old: Source, new: Source | None, path: str) -> None:
        self._renames, self._old, self._new, self._path = renames, old, new, path
        self._statements = imports.statements(old)
        self._at_head = [each for statement in imports.statements(new) for each in statement.imports] if new else []
        self._targets = {
            each: imports.followed(each, renames, self._at_head, path)
            for statement in self._statements
            for each in statement.imports
        }
        self._imported = {each.local: (each, target) for each, target in self._targets.items()}
        self.followed: dict[tuple[str, str], None] = {}
        edits = dict(self._relative_paths())
        taken = {position for start, (end, _) in edits.items() for position in range(start, end)}
        edits |= {name.start: (name.end, text) for name, text in self._replacements() if name.start not in taken}
        edits = dict(self._other_uses(edits)) | edits
        body = [(start, end, text) for start, (end, text) in edits.items()]
        self.text = _edited(old.text, [*body, *self._import_edits(body)])

    def _relative_paths(self) -> Iterator[tuple[int, tuple[int, str]]]:
        """JavaScript names a module by a path in a string, as in `jest.mock("./rates")`."""
        for node in self._old.texts if self._old.language == "javascript" else ():
            start, path = node.start_byte + 1, self._old.of(node)[1:-1]
            if path.startswith(".") and not self._is_imported_at(start) and self._is_a_target(start):
                now = imports.relocated(Spelling(path, "javascript", self._old.path), self._renames, self._path)
                if now.text != path:
                    self.followed[path, now.text] = None
                    yield start, (start + len(path), now.text)

    def _replacements(self) -> Iterator[tuple[Name, str]]:
        old, new = self._old.text, self._new
        for before, after in differences(old, new.text) if new else [Stretch(names_in(old), ())]:
            waiting = list(after)
            for index, name in enumerate(before):
                if self._is_imported_at(name.start):
                    continue
                in_its_place = [after[index]] if len(before) == len(after) else []
                near = (*in_its_place, *waiting[:_FARTHEST_PARTNER])
                if partner := next((other for other in near if self._explains(name, other.text)), None):
                    waiting = waiting[waiting.index(partner) + 1 :] if partner in waiting else waiting
                    yield name, partner.text
                elif (text := self._unaided(name)) != name.text:
                    yield name, text

    def _other_uses(self, edits: Mapping[int, tuple[int, str]]) -> Iterator[tuple[int, tuple[int, str]]]:
        """A variable may be called like a renamed parameter. It is replaced throughout its function, or nowhere."""
        done = set()
        for start, (_, text) in edits.items():
            old, new = (WORD.match(*where) for where in ((self._old.text, start), (text,)))
            if not (old and new and old[0] != new[0] and old[0] in self._renames.of_name and self._is_variable(start)):
                continue
            functions = [node for node in self._old.around(start) if node.type in FUNCTIONS]
            if functions and (key := (functions[-1].start_byte, old[0])) not in done:
                done.add(key)
                for word in WORD.finditer(self._old.text, functions[-1].start_byte, functions[-1].end_byte):
                    if word[0] == old[0] and self._is_variable(word.start()):
                        yield word.start(), (word.end(), new[0])

    def _is_variable(self, position: int) -> bool:
        return not self._old.is_text(position) and not self._is_imported_at(position) and self._stands_alone(position)

    def _is_imported_at(self, position: int) -> bool:
        return any(statement.start <= position < statement.end for statement in self._statements)

    def _explains(self, name: Name, became: str) -> bool:
        """Whether renames and moves account for the whole difference between two names."""
        old, new = WORD.findall(name.text), WORD.findall(became)
        if old == new or not self._may_be_affected(old, new):
            return False
        pairs, starts = [], [name.start + word.start() for word in WORD.finditer(name.text)]
        while old and new and (old[-1] == new[-1] or self._may_become(old[-1], new[-1], starts[len(old) - 1])):
            pairs.append((old.pop(), new.pop()))
        while old and new and (old[0] == new[0] or self._may_become(old[0], new[0], starts[0])):
            pairs.append((old.pop(0), new.pop(0)))
            starts.pop(0)
        if old or new:
            if not self._is_a_move(name, old, new):
                return False
            pairs = [(name.text, became)]
        self.followed |= {pair: None for pair in pairs if pair[0] != pair[1]}
        return True

    def _may_be_affected(self, old: list[str], new: list[str]) -> bool:
        """A quick look, which spares most pairs of names a closer one."""
        parts = (part for word in old if word.startswith("Example") for part in _bare(word).split("_"))
        return not self._affected.isdisjoint((*old, *new, *map(_bare, old), *parts))

    @cached_property
    def _affected(self) -> set[str]:
        return {*self._renames.of_name, *(word for old, new, _ in self._moves for word in {*old} ^ {*new})}

    @cached_property
    def _moves(self) -> list[tuple[Module, Module, str]]:
        """From where, to where, and the definition that moved, unless all of the module did."""
        moves = [(old, new, "") for old, new in self._renames.modules.items()]
        for old, new in self._renames.definitions:
            homes = [(*module_of(each.path), *each.owner) for each in (old, new)]
            if homes[0] != homes[1] and old.kind != "parameter" and (old.owner == new.owner or old.name == new.name):
                moves.append((homes[0], homes[1], old.name))
        return moves

    def _is_a_move(self, name: Name, lost: list[str], gained: list[str]) -> bool:
        """Whether only the way to something differs, as between `prices.shipping` and `post.shipping`."""
        is_a_target, words = self._is_a_target(name.start), WORD.findall(name.text)
        is_text, line = self._is_text(name.start), WORD.findall("".join(self._old.line_at(name.start)))
        if is_text and not is_a_target and len(words) == 1 and self._old.language:
            return False
        if not is_text and lost[:1] == words[:1] and not self._may_be_a_module(words[0], gained):
            return False
        for old, new, moved in self._moves:
            is_concerned = not moved or is_a_target or moved in (words if lost != words else line)
            was, now = ({*WORD.findall(" ".join(home)), "crate", "super"} for home in (old, new))
            is_the_way = was >= {*lost} and now >= {*gained} and not (now >= {*lost} and was >= {*gained})
            if is_concerned and is_the_way and (lost or moved or len(words) > 1):
                return True
        return False

    def _may_be_a_module(self, word: str, gained: list[str]) -> bool:
        """A variable may be called like a module that moved. Go and Java reach their own package with no import."""
        if self._old.language not in ("python", "javascript") or not self._statements:
            return True
        roots = {each.module.parts[0] for each in self._targets if not each.local and each.module.parts}
        is_in_an_example = ">>> " in self._old.text
        return bool(gained) and (word in self._imported or word in roots or is_in_an_example)

    def _may_become(self, word: str, became: str, position: int) -> bool:
        if word.startswith("Example") and "_" in word and word.count("_") == became.count("_"):
            parts = zip(word.split("_"), became.split("_"), strict=True)
            return all(old == new or self._may_become(old, new, position) for old, new in parts)
        old = word if word in self._renames.of_name else _bare(word)
        found = (r for r in self._renames.of_name.get(old, ()) if word.replace(old, r.new.name) == became)
        return any(self._fits(rename, position) for rename in found)

    def _fits(self, rename: Rename, position: int) -> bool:
        """Whether the word at this position can be a use of what was renamed."""
        old, new = rename.old.name, rename.new.name
        before, after = self._old.line_at(position)
        if self._is_text(position):
            return self._is_a_target(position) or self._is_a_name_in_text(rename, before, after[len(old) :])
        if _OF_TEST_LIBRARIES.fullmatch(old) and (_CHECKS.search(before) or old.startswith("assert")):
            return not self._renames.is_shared(old) and not before.endswith(".") and not rename.old.owner
        if not self._stands_alone(position):
            return True
        if old in self._imported and self._imported[old][0].name == old and self._imported[old][1].name != new:
            return False
        is_a_call = after.startswith(f"{old}(") and self._old.language in ("python", "go") and "def " not in before
        is_a_method = self._old.language == "go" and before.startswith("func")
        if rename.old.owner and is_a_call and not is_a_method:
            return False
        scopes = self._variables[new]
        return not (scopes if old in self._imported else scopes & {self._function_at(position), -1})

    def _is_a_name_in_text(self, rename: Rename, before: str, after: str) -> bool:
        old, new = rename.old.name, rename.new.name
        is_all_of_it = before.endswith(("'", '"', "`")) and after.startswith(before[-1])
        is_no_plain_word = re.search(r"[a-z][A-Z]|\w_\w", old) or re.match(r"\(|=\S| \{", after)
        is_a_type = rename.old.kind == "type" and not rename.old.owner
        if (is_no_plain_word and not is_all_of_it) or (is_a_type and (is_no_plain_word or not is_all_of_it)):
            return True
        return not (self._renames.is_spelled(old) or self._renames.is_spelled(new))

    def _unaided(self, name: Name) -> str:
        """What a name becomes with no word of head's to go by."""
        if self._affected.isdisjoint(WORD.findall(name.text)):
            return name.text
        is_text = self._is_text(name.start)
        if is_text and not self._is_a_target(name.start):
            return name.text

        def replaced(word: re.Match[str]) -> str:
            position = name.start + word.start()
            found = {r.new.name for r in self._renames.of_name.get(word[0], ()) if self._is_certain(r, position)}
            if len(found) != 1:
                return word[0]
            self.followed[word[0], min(found)] = None
            return min(found)

        text = WORD.sub(replaced, name.text)
        parts = text.split(".") if self._old.language == "python" and (is_text or not self._is_bound(text)) else []
        for end in range(len(parts), 0 if is_text else 1, -1):
            module = Spelling(".".join(parts[:end]), "python", self._path)
            if (now := imports.relocated(module, self._renames, self._path)) != module:
                self.followed[module.text, now.text] = None
                return ".".join((now.text, *parts[end:]))
        return text

    def _is_bound(self, name: str) -> bool:
        return name.partition(".")[0] in self._imported

    def _is_certain(self, rename: Rename, position: int) -> bool:
        old = rename.old
        if old.name == rename.new.name or old.kind == "package":
            return False
        is_alone = self._stands_alone(position) and not self._is_text(position)
        is_a_key = self._old.line_at(position)[1].startswith("=", len(old.name)) or self._old.language != "python"
        is_a_key &= not is_alone and not self._old.text.endswith(".", 0, position)
        if old.kind == "parameter" or (is_a_key and self._old.language == "python"):
            callee = self._callee(position).rpartition(".")[2]
            return is_a_key and callee in (called_as(old), called_as(rename.new))
        if is_alone and old.name in self._imported:  # an alias keeps the name, in a language that has aliases
            return self._old.language == "java" and self._fits(rename, position)
        if is_alone and old.owner and self._old.language != "java":
            return False
        return self._fits(rename, position) and not self._renames.is_shared(old.name)

    def _is_text(self, position: int) -> bool:
        """The code of a doctest is not."""
        line = self._old.line_at(position)[0].rpartition("\\n")[2]  # a crossed docstring is written on one line
        return self._old.is_text(position) and not _EXAMPLE.fullmatch(line)

    def _is_a_target(self, position: int) -> bool:
        """Whether it is in a string that tells a call what to patch, mock or look up, and not what to put there."""
        nodes = list(self._old.around(position))
        string = next((node for node in nodes if node.parent and node.parent.type.startswith("argument")), None)
        if not (string and string.parent and string in self._old.texts):
            return False
        earlier = string.parent.named_children[: string.parent.named_children.index(string)]
        is_the_first = len(earlier) < 2 and not any(node in self._old.texts for node in earlier)
        return is_the_first and bool(_TAKES_A_TARGET.search(self._callee(position)))

    def _callee(self, position: int) -> str:
        arguments = next((node for node in self._old.around(position) if node.type.startswith("argument")), None)
        return (
            self._old.text[arguments.parent.start_byte : arguments.start_byte] if arguments and arguments.parent else ""
        )

    def _stands_alone(self, position: int) -> bool:
        """It is neither a member of something, nor the key of an argument or a field."""
        if self._old.text.endswith((".", "::"), 0, position) and not self._old.text.endswith("...", 0, position):
            return False
        node = next(self._old.around(position), None)
        holder = node and node.parent
        if not (node and holder):
            return True
        is_a_key = holder.type == "keyword_argument" or (holder.parent and holder.parent.type == "keyed_element")
        is_first = position == (holder if holder.type == "keyword_argument" else holder.parent or holder).start_byte
        return not (node.type in ("field_identifier", "property_identifier") or (is_a_key and is_first))

    def _function_at(self, position: int) -> int:
        """Where the innermost function around a position starts, or -1."""
        return next((node.start_byte for node in self._old.around(position) if node.type in FUNCTIONS), -1)

    @cached_property
    def _variables(self) -> dict[str, set[int]]:
        """For each new name that the old test uses already, the functions in which it does."""
        found, new = defaultdict(set), {rename.new.name for rename in self._renames.definitions}
        # A file with inline tests holds head's code, and so the new definitions themselves.
        new -= {rename.new.name for rename in self._renames.definitions if rename.new.path == self._old.path}
        for word in (word for word in WORD.finditer(self._old.text) if word[0] in new):
            if not self._old.is_text(word.start()) and self._stands_alone(word.start()):
                found[word[0]].add(self._function_at(word.start()))
        return found

    def _import_edits(self, body: list[Edit]) -> Iterator[Edit]:
        if not self._statements:
            return
        without = [(statement.start, statement.end, "") for statement in self._statements]
        before, now = (self._leading_words(_edited(self._old.text, edits)) for edits in (without, [*body, *without]))
        rewritten = {
            statement: [new for each in statement.imports for new in self._in_place_of(each, before, now)]
            for statement in self._statements
        }
        bound = {each.local or each for kept in rewritten.values() for each in kept}
        for statement in imports.statements(self._new) if self._new else ():
            for each in statement.imports:
                is_missing = (each.local or each) not in bound and (each.local in now or not each.local)
                # A word that the test used before must not gain a meaning, unless that is the very thing that moved.
                is_missing &= each.local not in before or each.local in self._affected
                if is_missing and imports.leads_to_something_moved(each, self._renames):
                    host = next((old for old in self._statements if old.depth == statement.depth), self._statements[0])
                    rewritten[host].append(each._replace(module=imports.respelled(each.module, self._path)))
                    bound.add(each.local or each)
                    self.followed["", _whole(each)] = None
        for statement, kept in rewritten.items():
            if [each.written() for each in kept] != [each.written() for each in statement.imports]:
                lines = "\n" * self._old.text.count("\n", statement.start, statement.end)
                yield statement.start, statement.end, imports.written(kept, self._old.language or "") + lines

    def _leading_words(self, text: str) -> set[str]:
        source = Source(self._old.path, text)
        names = (name for name in names_in(text) if not text.endswith(").", 0, name.start))
        return {WORD.findall(name.text)[0] for name in names if not source.is_text(name.start)}

    def _in_place_of(self, old: Import, before: set[str], now: set[str]) -> Iterator[Import]:
        """It is bound under each name by which the test now uses it."""
        target = self._targets[old]
        if _whole(target) != _whole(old):
            self.followed[(old.name, target.name) if target.name != old.name else (_whole(old), _whole(target))] = None
        new_name = target.name if old.name == old.local else ""
        is_used_anew = new_name != old.local and new_name in now and (new_name not in before or old.local not in now)
        if is_used_anew:
            yield target._replace(local=new_name)
        is_kept = any(each.written() == target.written() for each in self._at_head)
        if old.local in now or (not is_used_anew and (is_kept or old.local not in before)):
            yield target


def _whole(each: Import) -> str:
    return each.module.joined(each.name).text if each.name else each.module.text


def _bare(word: str) -> str:
    found = _BUILT_ON_A_NAME.fullmatch(word)
    return found[2] if found and found[2] else word


def _edited(text: str, edits: list[Edit]) -> str:
    parts, done = [], 0
    for start, end, replacement in sorted(edits):
        parts += [text[done:start], replacement]
        done = end
    return "".join([*parts, text[done:]])
