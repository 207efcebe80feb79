"""The languages into which probes and faults can be put. Each is imported when a file first needs it."""

import functools
import pkgutil

from truegreen.mutation.language import Language

_BY_SUFFIX = {
    ("py", "pyw"): "python:Python",
    ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"): "javascript:JavaScript",
    ("go",): "go:Go",
    ("java",): "java:Java",
    ("rs",): "rust:Rust",
}


@functools.cache
def _named(name: str) -> Language:
    language: Language = pkgutil.resolve_name(f"{__name__}.{name}")()
    return language


def language_of(path: str) -> Language | None:
    suffix = path.rpartition(".")[2]
    return next((_named(name) for suffixes, name in _BY_SUFFIX.items() if suffix in suffixes), None)
