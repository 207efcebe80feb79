"""The pages of `truegreen serve`. Handlers run one at a time, so a decision never races another.

An item is shown as its recorded file or its commit's diff, with the evidence marked in place.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple
from urllib.parse import parse_qsl

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from truegreen.deliverables.formats import text_of
from truegreen.deliverables.records import Label
from truegreen.ledger import reports
from truegreen.ledger.database import Entry
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import Excerpt, Location
from truegreen.render.html import report_page, templates
from truegreen.render.phrases import deliverable_in_words
from truegreen.render.text import printable
from truegreen.review.decisions import NOTHING_RECORDED, Decider, Refused
from truegreen.review.queue import KIND, Queue, load_assessment
from truegreen.review.records import Item, Outcome
from truegreen.review.signing import settles_the_step
from truegreen.review.standing import Standings

_LONGEST_DIFF_BYTES = 1 << 20
_HUNK = re.compile(r"@@ -\S+ \+(\d+)")
_KINDS = ("", "met", "doubt", "violated")  # where marks overlap, the later kind shows
_ROWS_PER_PAGE = 100
_DECISIONS_PER_PAGE = 20
_RECENT_DECISIONS = 5
_LABELS: dict[str, Label] = {"valid": "valid", "garbage": "garbage"}


class Line(NamedTuple):
    number: str
    pieces: list[tuple[str, str]]  # text, and the kind of its mark
    style: str = ""


class MarkedText(NamedTuple):
    lines: list[Line]
    notice: str = ""


class Row(NamedTuple):
    """One entry of the ledger. An assessment also has its decision and its item."""

    entry: Entry
    result: str
    title: str
    decision: Outcome | None = None
    item: Item | None = None
    is_current: bool = False  # the item still has a page


def marked_text_of(queue: Queue, item: Item) -> MarkedText:
    if item.deliverable:
        if (text := text_of(queue.ledger.get(item.deliverable.sha256))) is None:
            return MarkedText([], "This file is not text, so it cannot be shown here.")
        return MarkedText(list(marked(unicodedata.normalize("NFC", text), list(_marks(item)))))
    if not (queue.repository and item.subject and item.base):
        return MarkedText([], "There is no base to compare this commit with.")
    options = ("-r", "-p", "-M", "--no-ext-diff", "--no-textconv")
    try:
        diff = queue.repository.git.using("core.quotePath=false").output(
            "diff-tree", *options, item.base, item.subject.commit
        )
    except CannotMeasure:
        if item.subject.snapshot:
            return MarkedText([], "The files of this snapshot have expired, so its diff cannot be shown.")
        return MarkedText([], "The commit is no longer in this repository.")
    places = {finding.location for finding in item.findings if finding.location}
    cut = "Only the first megabyte of this diff is shown." if len(diff) > _LONGEST_DIFF_BYTES else ""
    return MarkedText(list(_diff_lines(diff[:_LONGEST_DIFF_BYTES].decode(errors="replace"), places)), cut)


def marked(text: str, marks: Sequence[tuple[Excerpt, str]]) -> Iterator[Line]:
    lines = text.removesuffix("\n").split("\n")
    kinds = bytearray(len(text))
    for excerpt, kind in sorted(marks, key=lambda mark: _KINDS.index(mark[1])):
        start = text.find(excerpt.text, sum(len(line) + 1 for line in lines[: max(excerpt.line - 1, 0)]))
        if start >= 0:
            kinds[start : start + len(excerpt.text)] = bytes([_KINDS.index(kind)]) * len(excerpt.text)
    start = 0
    for number, line in enumerate(lines, 1):
        pieces = []
        for index, run in groupby(kinds[start : start + len(line)]):
            end = start + sum(1 for _ in run)
            pieces.append((text[start:end], _KINDS[index]))
            start = end
        start += 1
        yield Line(str(number), pieces)


def _marks(item: Item) -> Iterator[tuple[Excerpt, str]]:
    assert item.deliverable
    if place := item.deliverable.hollow_at:
        yield place, "doubt"
    if judgment := item.deliverable.judgment:
        yield from ((passage, "violated") for passage in judgment.instructions)
        for answer in (answer for each in judgment.rounds for answer in each.answers):
            if answer.found:
                yield answer.found, answer.status if answer.status in _KINDS else "doubt"


def _diff_lines(diff: str, places: set[Location]) -> Iterator[Line]:
    path, number = "", 0
    for line in diff.removesuffix("\n").split("\n"):
        if line.startswith("diff --git "):
            number = 0
            yield Line("", [(line.removeprefix("diff --git "), "")], "file")
        elif hunk := _HUNK.match(line):
            number = max(int(hunk[1]), 1)
            yield Line("", [(line, "")], "quiet")
        elif not number and line.startswith(("index ", "--- ", "+++ ")):
            path = line.removeprefix("+++ b/").rstrip("\t")
        elif not number or line.startswith(("-", "\\")):
            yield Line("", [(line, "")], "removed" if number else "quiet")
        else:
            kind = "doubt" if Location(path, number) in places else ""
            yield Line(str(number), [(line, kind)], "added" if line.startswith("+") else "")
            number += 1


def _number(request: Request, name: str) -> int | None:
    given = request.query_params.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 19 else None


class Pages:
    def __init__(self, decider: Decider, root: str) -> None:
        self._decider, self._queue, self._root = decider, decider.queue, root
        self._news = ""  # what the last decision did, shown once

    def routes(self) -> list[Route]:
        return [
            Route("/", self.queue),
            Route("/items/{id}", self.item),
            Route("/items/{id}", self.decide, methods=["POST"]),
            Route("/decisions", self.decisions),
            Route("/ledger", self.ledger),
            Route("/records/{number:int}", self.record),
            Route("/decisions.jsonl", self.export),
            Route("/keys.js", self.script),
        ]

    async def queue(self, request: Request) -> Response:
        return self._queue_page()

    async def decisions(self, request: Request) -> Response:
        start = _number(request, "from") or 0
        decided = list(islice(self._decider.now().decided(), start, start + _DECISIONS_PER_PAGE + 1))
        older = start + _DECISIONS_PER_PAGE if len(decided) > _DECISIONS_PER_PAGE else 0
        return self._page("decisions", decided=decided[:_DECISIONS_PER_PAGE], older=older)

    async def item(self, request: Request) -> Response:
        return self._item_page(request.path_params["id"])

    async def decide(self, request: Request) -> Response:
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        if form.get("label") not in _LABELS:
            raise HTTPException(400, "The label must be valid or garbage.")
        now, name = self._decider.now(), request.path_params["id"]
        if (item := now.items.get(name)) is None:
            self._news = NOTHING_RECORDED
            return self._item_page(name)
        following, note = self._after(item, now), form.get("note", "").strip()
        try:
            self._news = self._decider.decide(item, _LABELS[form["label"]], note, form.get("version", ""))
        except Refused as refusal:
            self._news = str(refusal)
            return self._item_page(name, status=409, note=note)
        # A browser shows the news on the next page. A client that follows no redirect reads it here.
        return Response(printable(self._news), 303, {"Location": following}, "text/plain")

    async def ledger(self, request: Request) -> Response:
        before, now = _number(request, "before"), self._decider.now()
        entries = [entry for entry in self._queue.entries() if before is None or entry.number < before]
        rows = [self._row(entry, now) for entry in entries[:_ROWS_PER_PAGE]]
        return self._page("ledger", rows=rows, more=len(entries) > _ROWS_PER_PAGE)

    async def record(self, request: Request) -> Response:
        entry = next((e for e in self._queue.entries() if e.number == request.path_params["number"]), None)
        if entry is None:
            raise HTTPException(404, "There is no such record here.")
        now = self._decider.now()
        if entry.kind == reports.KIND and now.store:  # that page brings a stricter policy of its own
            page = report_page(now.store.report(entry))
            return HTMLResponse(page, headers={"Content-Security-Policy": "frame-ancestors 'none'"})
        body = msgspec.json.format(self._queue.ledger.get(entry.body)).decode()
        items = [item for item in now.items.values() if item.record == entry.number]
        return self._page("record", row=self._row(entry, now), body=body, items=items)

    async def export(self, request: Request) -> Response:
        headers = {"Content-Disposition": 'attachment; filename="decisions.jsonl"'}
        return Response(b"".join(self._decider.labelled_set()), headers=headers, media_type="application/jsonl")

    async def script(self, request: Request) -> Response:
        return Response(templates(__name__).get_template("keys.js").render(), media_type="text/javascript")

    async def error_page(self, request: Request, error: Exception) -> Response:
        error = CannotMeasure.from_system(error) if isinstance(error, OSError) else error
        assert isinstance(error, CannotMeasure)
        status = 400 if error.rule.startswith("call.") else 500
        return Response(printable(str(error)), status, media_type="text/plain")

    def _queue_page(self, status: int = 200) -> Response:
        now = self._decider.now()
        waiting = now.waiting()
        listed = {each.item.id for each in waiting}
        decided = islice((each for each in now.decided() if each.item.id not in listed), _RECENT_DECISIONS)
        return self._page("queue", status, waiting=waiting, decided=list(decided))

    def _item_page(self, name: str, status: int = 200, note: str = "") -> Response:
        now = self._decider.now()
        if (item := now.items.get(name)) is None:
            self._news += " There is no such item. A newer verification may have replaced it."
            return self._queue_page(404)
        standing = now.of(item)
        return self._page(
            "item",
            status,
            item=item,
            now=standing,
            facts=deliverable_in_words(item.deliverable) if item.deliverable else [],
            work=marked_text_of(self._queue, item),
            following=self._after(item, now),
            why_closed=self._decider.why_closed(standing),
            why_unsigned=self._decider.why_unsigned(standing),
            signs_a_rejection=settles_the_step(standing, "reject"),
            note=note,
        )

    def _row(self, entry: Entry, now: Standings) -> Row:
        if entry.kind == KIND:
            said = load_assessment(self._queue.ledger, entry)
            item, signer = now.items.get(said.item.id), said.signer
            if signer is None and item and (outcome := now.of(item).outcome) and outcome.choice == said.choice:
                signer = outcome.signer
            decision = Outcome(said.choice, signer or "", said.created, said.note)
            return Row(entry, said.choice, said.item.title, decision, said.item, is_current=bool(item))
        if entry.kind == reports.KIND and now.store:
            today = now.store.summary(entry)
            return Row(entry, today.verdict, today.title)
        summary = msgspec.json.decode(entry.summary)
        known = summary if isinstance(summary, dict) else {}
        return Row(entry, known.get("verdict", ""), known.get("title", ""))

    def _after(self, item: Item, now: Standings) -> str:
        """The next item on which this server can still do something. One that lacks only a signature needs a key."""
        ids = [each.item.id for each in now.waiting() if not (each.outcome and self._decider.why_unsigned(each))]
        place = ids.index(item.id) if item.id in ids else len(ids)
        rest = ids[place + 1 :] + ids[:place]
        return f"{self._root}/items/{rest[0]}" if rest else f"{self._root}/"

    def _page(self, name: str, status: int = 200, **values: object) -> Response:
        news, self._news = self._news.strip(), ""
        return HTMLResponse(
            templates(__name__).get_template(f"{name}.html").render(root=self._root, news=news, **values), status
        )
