"""`python -m truegreen.mcp.advancer COMMIT BASE`: an advance that goes on when its client stops waiting."""

import sys

from truegreen.records.errors import CannotMeasure
from truegreen.verifier.request import Request
from truegreen.workflow.advancing import advance
from truegreen.workflow.case import open_case
from truegreen.workspace.secrets import masked_error

if __name__ == "__main__":
    try:
        with open_case(Request(revision=sys.argv[1], base=sys.argv[2] or None)) as case:
            advance(case, effects=False)
    except (CannotMeasure, OSError) as error:
        sys.exit(str(masked_error(error)))
