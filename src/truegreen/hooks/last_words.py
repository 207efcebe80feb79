"""Find the final message in the text of a whole turn, which is what Gemini CLI sends at a stop.

It joins every text of the turn by line breaks, and goes on adding to that after it has been sent back:

    "I created tmp.py to try it."    said on the way, and the file is removed again
    "All 9 tests pass."              the first stop, which is sent back
    "Sorry: all 4 tests pass."       the second stop, which is sent all three lines

Only the saved chat shows where the last text begins. Without it, what an earlier stop heard is still left out.
"""

import os

from truegreen.hooks.dialects import Event
from truegreen.hooks.locations import short_hash
from truegreen.hooks.session import Turn


def last_words(event: Event, turn: Turn) -> str:
    whole = event.message.strip()
    new = whole[_where_the_news_begins(whole, turn, goes_on=event.continued or turn.attempts > 0) :].strip()
    if "\n" not in new or not os.path.isfile(event.transcript):
        return new
    from truegreen.agents.transcripts import transcript_or_empty

    # The chat may lag behind. The hook's text has a space wherever the model's stream had a break.
    saved = transcript_or_empty(event.transcript).final_message
    return saved if saved and _letters(new).endswith(_letters(saved)) else new


def _where_the_news_begins(whole: str, turn: Turn, *, goes_on: bool) -> int:
    """If nothing was added, the last words are those of the stop before."""
    start, end = turn.heard_span
    if not goes_on or short_hash(whole[:end]) != turn.heard_hash or whole[end : end + 1].strip():
        start = 0
    elif len(whole) > end:
        start = end
    turn.heard_span, turn.heard_hash = [start, len(whole)], short_hash(whole)
    return start


def _letters(text: str) -> str:
    return "".join(text.split())
