"""What can be read about a project's linters, formatters and type checkers. Nothing here runs them.

`commands.py` follows a command to the tools of `contract/tools.py` that it starts, and `finding.py` says which
checks a project has. `settings.py` and `suppressions.py` undo what a change did to a check's standard, and
`problems.py` reads a tool's output. `verifier/experiments/checks.py` makes the runs, and `rules/checks.py` judges them.
"""
