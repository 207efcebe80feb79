"""Answer a probe's questions while its run goes on, so that one run can both record calls and try others.

They talk through files in one folder, which works in every sandbox. For each call that it records, the probe writes
`NAME.question`, waits for `NAME.reply`, and then writes one line of `NAME.answers` for each input that it tried.
The code under test can write there too, so no link is followed, and whatever is malformed is passed over.
"""

import contextlib
import os
import stat
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from truegreen.neighbours.values import Answer, Group, Question, Trial

_PAUSE_SECONDS = 0.003
_LARGEST_FILE = 8 << 20
_MOST_QUESTIONS = 1000


class Conversation:
    """Enter it around the run. Its `trials` are there once it is left."""

    def __init__(self, folder: Path, reply: Callable[[Group], tuple[Group, ...]]) -> None:
        self.folder, self._reply = folder, reply
        self.trials: list[Trial] = []
        self._asked: dict[str, tuple[Question, tuple[Group, ...]] | None] = {}
        self._errors: list[Exception] = []
        self._is_over = threading.Event()
        self._listener = threading.Thread(target=self._listen, daemon=True)

    def __enter__(self) -> "Conversation":
        self._listener.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._listener.join()
        if self._errors:
            raise self._errors[0]
        with contextlib.suppress(OSError), self._opened() as folder:
            for name, asked in sorted(self._asked.items()):
                if asked:
                    self.trials.append(Trial(*asked, tuple(_answers(_read(folder, f"{name}.answers")))))

    def _listen(self) -> None:
        while not self._is_over.wait(_PAUSE_SECONDS):
            with contextlib.suppress(OSError), self._opened() as folder:
                names = {file.removesuffix(".question") for file in os.listdir(folder) if file.endswith(".question")}
                for name in names - self._asked.keys():
                    if (line := _read(folder, f"{name}.question")).endswith(b"\n"):
                        self._answer(folder, name, line)

    def _answer(self, folder: int, name: str, line: bytes) -> None:
        self._asked[name], neighbours = None, tuple[Group, ...]()
        if len(self._asked) <= _MOST_QUESTIONS:
            try:
                with contextlib.suppress(msgspec.DecodeError, RecursionError, UnicodeError):
                    question = msgspec.json.decode(line, type=Question)
                    neighbours = self._reply(question.input)
                    self._asked[name] = (question, neighbours)
            except Exception as error:  # noqa: BLE001 - raised once the run is over, since the probe waits for a reply
                self._errors.append(error)
        with open(os.open(f"{name}.reply", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder), "wb") as file:
            file.write(msgspec.json.encode(neighbours) + b"\n")

    @contextlib.contextmanager
    def _opened(self) -> Iterator[int]:
        folder = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            yield folder
        finally:
            os.close(folder)


def _read(folder: int, name: str) -> bytes:
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with contextlib.suppress(OSError), open(name, "rb", opener=lambda n, _: os.open(n, flags, dir_fd=folder)) as file:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            return file.read(_LARGEST_FILE)
    return b""


def _answers(content: bytes) -> Iterator[Answer]:
    for line in content.splitlines():
        try:
            yield msgspec.json.decode(line, type=Answer)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            yield Answer("invalid")
