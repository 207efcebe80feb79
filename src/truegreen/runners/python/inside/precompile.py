"""Compile a fresh checkout's files, before any of its code has run. Run with -I -S.

Standard input holds the site folders; the checkout's path, and what to write in its place; and for each file, where to
put the bytecode and whether pytest would rewrite its assertions.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import marshal
import os
import py_compile
import sys
import warnings
from pathlib import Path
from typing import Any

_HEADER_BYTES = 16
_MOST_WORKERS = 4


def plain(source: Path, partial: str) -> str:
    """Returns the end of the bytecode's name."""
    py_compile.compile(
        str(source), partial, doraise=True, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH
    )
    marshal.loads(Path(partial).read_bytes()[_HEADER_BYTES:])  # Python overlooks a write that a full disk cut short
    return f".{sys.implementation.cache_tag}.pyc"


def rewritten(source: Path, partial: str) -> str:
    import _pytest.assertion.rewrite

    rewrite: Any = _pytest.assertion.rewrite  # private, so any change there only costs us the speed-up
    stamp, code = rewrite._rewrite_test(source, None)
    with open(partial, "wb") as file:
        rewrite._write_pyc_fp(file, stamp, code)
    return str(rewrite.PYC_TAIL)


def compile_each(files: list[tuple[str, str, bool]], own_place: bytes, kept_place: bytes) -> None:
    for source, stem, has_assertions in files:
        partial = Path(f"{stem}-{os.getpid()}")
        with contextlib.suppress(Exception):
            try:
                end = (rewritten if has_assertions else plain)(Path(source), str(partial))
            except (SyntaxError, Warning, py_compile.PyCompileError):
                Path(f"{stem}.refused").touch()
            else:
                partial.write_bytes(partial.read_bytes().replace(own_place, kept_place))
                partial.replace(stem + end)


def main() -> None:
    gc.disable()
    request = json.load(sys.stdin)
    sys.path.extend(request["sites"])
    files = sorted(request["files"], key=lambda file: (file[2], os.path.getsize(file[0])))
    with contextlib.suppress(ImportError):
        if any(has_assertions for _, _, has_assertions in files):
            importlib.import_module("_pytest.assertion.rewrite")  # once, for all the workers
    # A suite may turn the compiler's warnings into errors, and bytecode would spare it those.
    warnings.simplefilter("error")
    workers = min(os.cpu_count() or 1, _MOST_WORKERS)
    for number in range(workers):
        if os.fork() == 0:
            compile_each(files[number::workers], *map(bytes.fromhex, request["places"]))
            os._exit(0)
    for _ in range(workers):
        os.wait()
    os._exit(0)


if __name__ == "__main__":
    main()
