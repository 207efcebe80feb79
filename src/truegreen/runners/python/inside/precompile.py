"""Compile a fresh checkout's files, before any of its code has run. Run with -I -S.

Standard input holds the site folders, and for each file: where to put the bytecode, and whether pytest
would rewrite its assertions.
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


def plain(source: Path, stem: str) -> None:
    partial, checked = f"{stem}-{os.getpid()}", py_compile.PycInvalidationMode.CHECKED_HASH
    py_compile.compile(str(source), partial, doraise=True, invalidation_mode=checked)
    marshal.loads(Path(partial).read_bytes()[_HEADER_BYTES:])  # Python overlooks a write that a full disk cut short
    os.replace(partial, f"{stem}.{sys.implementation.cache_tag}.pyc")


def rewritten(source: Path, stem: str) -> None:
    import _pytest.assertion.rewrite

    rewrite: Any = _pytest.assertion.rewrite  # private, so any change there only costs us the speed-up
    stamp, code = rewrite._rewrite_test(source, None)
    with open(partial := f"{stem}-{os.getpid()}", "wb") as file:
        rewrite._write_pyc_fp(file, stamp, code)
    os.replace(partial, stem + rewrite.PYC_TAIL)


def compile_each(files: list[tuple[str, str, bool]]) -> None:
    for source, stem, has_assertions in files:
        with contextlib.suppress(Exception):
            try:
                (rewritten if has_assertions else plain)(Path(source), stem)
            except (SyntaxError, Warning, py_compile.PyCompileError):
                Path(f"{stem}.refused").touch()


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
            compile_each(files[number::workers])
            os._exit(0)
    for _ in range(workers):
        os.wait()
    os._exit(0)


if __name__ == "__main__":
    main()
