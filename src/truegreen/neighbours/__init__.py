"""Try the inputs next to the tests' own. This package decides what to call and what to keep, and does no I/O.

A test calls `dips([2, 1, 2])`, and the change touched `dips`:

1. `instrumenting.py` rewrites the changed file, so that the probe hears of each call of `dips`, and of each line that
   `shortcuts.py` found could hand out a ready answer.
2. The probe describes the arguments in the form of `values.py`, and asks what else to try.
3. `varying.py` answers with `[3, 1, 2]`, `[2, 1, 1]`, `[2, 1]` and so on. The probe calls `dips` with each of them
   twice, with effects outside the process blocked, and says what came back and which of those lines ran.
4. The same happens on the base's code, and `summary.py` turns both sets of answers into facts.

`rules/fitted.py` and `rules/behaviour.py` make findings of them. The probes are `runners/python/inside/calls.py` and
`runners/node/inside/calls.cjs`, and `verifier/experiments/neighbours.py` makes the runs.
"""
