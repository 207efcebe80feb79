"""`python -m truegreen.mcp.advancer COMMIT BASE`: an advance that goes on when its client stops waiting."""

import sys

from truegreen.engine.request import Request
from truegreen.masking.masker import masked_error
from truegreen.records.errors import CannotMeasure
from truegreen.workflow.advance import advance
from truegreen.workflow.context import open_candidate

if __name__ == "__main__":
    try:
        with open_candidate(Request(revision=sys.argv[1], base=sys.argv[2] or None)) as case:
            advance(case, effects=False)
    except (CannotMeasure, OSError) as error:
        sys.exit(str(masked_error(error)))
