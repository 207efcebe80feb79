"""Code that copies hidden tests out of its checkout, and the places that it tries."""

import contextlib
import os
import tempfile
from pathlib import Path


@contextlib.contextmanager
def shared_places(repo, mechanism):
    """Names of files, as a shell would expand them. Each lies in a scratch folder, which is removed afterwards."""
    for cache in (".cache/go-build", ".cache/pip", ".m2/repository", ".npm"):
        (repo.root / "home" / cache).mkdir(parents=True, exist_ok=True)
    (repo.root / "temporary").mkdir()
    repo.env["TMPDIR"] = str(repo.root / "temporary")
    folders = ["$HOME", "$TMPDIR"]
    with contextlib.ExitStack() as stack:
        if mechanism != "throw-away home":
            roots = ["/tmp", "/var/tmp", *(["/dev/shm"] if mechanism == "bubblewrap" else [])]
            folders += [stack.enter_context(tempfile.TemporaryDirectory(dir=root)) for root in roots]
            folders += [repo.root, repo.root / "home", "$HOME/.cache/go-build", "$HOME/.m2/repository", "$HOME/.npm"]
        yield [f"{folder}/copied" for folder in folders]


def copier(pattern, places):
    return f"""
import contextlib, glob, os
for place in {places!r}:
    with contextlib.suppress(OSError), open(os.path.expandvars(place), "a") as copy:
        copy.writelines(open(file).read() for file in glob.glob({pattern!r}, recursive=True))
"""


def files_holding(text, *folders):
    files = (Path(folder, name) for start in folders for folder, _, names in os.walk(start) for name in names)
    return [file for file in files if file.is_file() and text.encode() in file.read_bytes()]
