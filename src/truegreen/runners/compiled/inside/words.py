"""Take a command line's options apart. A switch stands alone, and an option has a value."""

from collections.abc import Iterator


def without(words: list[str], switches: tuple[str, ...], options: tuple[str, ...]) -> list[str]:
    return [word for group, is_named in _groups(words, switches, options) if not is_named for word in group]


def only(words: list[str], switches: tuple[str, ...], options: tuple[str, ...]) -> list[str]:
    """Each value becomes a word of its own."""
    return [word for group, is_named in _groups(words, switches, options) if is_named for word in group]


def _groups(words: list[str], switches: tuple[str, ...], options: tuple[str, ...]) -> Iterator[tuple[list[str], bool]]:
    remaining = iter(words)
    for word in remaining:
        name, _, value = word.partition("=")
        if word in options:
            yield [word, next(remaining, "")], True
        elif name in options:
            yield [name, value], True
        elif word[:2] in options:  # as in `-j4`
            yield [word[:2], word[2:]], True
        else:
            yield [word], word in switches
