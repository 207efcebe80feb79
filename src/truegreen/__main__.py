"""The `truegreen` command."""

import atexit
import gc
import sys


def main() -> None:
    arguments = sys.argv[1:]
    gc.set_threshold(50_000)  # by default, much of our short life goes on collecting what imports made
    atexit.register(gc.freeze)  # and on searching it all for cycles on the way out
    # A hook runs before every edit, and must not pay for importing the rest of the command line.
    if arguments[:1] == ["hook"] and not {"-h", "--help"}.intersection(arguments):
        from truegreen.cli.hook import run_hook

        sys.exit(run_hook(arguments[1:]))

    try:
        from truegreen.cli.main import run

        sys.exit(run(arguments))
    except KeyboardInterrupt:  # before the command had begun, or again while it was tidying up
        sys.exit(130)


if __name__ == "__main__":
    main()
