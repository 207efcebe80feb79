"""A finding's table as plain lines, for a terminal, a log or an agent."""

from truegreen.records.findings import Finding
from truegreen.render.text import one_line

_GAP = 3


def table_lines(finding: Finding, width: int = 120) -> list[str]:
    """In columns where they fit. Otherwise each row's later cells stand under its first, with their headings."""
    if (table := finding.table) is None:
        return []
    heading, *rows = ([one_line(cell) for cell in row] for row in (table.columns, *table.rows))
    widths = [max(map(len, column)) + _GAP for column in zip(heading, *rows, strict=False)]
    if sum(widths) - _GAP <= width:
        return ["".join(map(str.ljust, row, widths)).rstrip() for row in (heading, *rows)]
    labels = ["", *(f"  {column}: " for column in heading[1:])]
    return [*heading[:1], *(label + cell for row in rows for label, cell in zip(labels, row, strict=False) if cell)]
