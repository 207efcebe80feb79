"""Read source for the experiments that ask whether tests check a change. Nothing here runs anything.

    source = Source("shop/tax.py", content)                 # its functions and their statements
    (change,) = changed_code({source: old_source})          # what changed, without comments or moved code
    probes.with_probes({source: {statement: 0}}, …)         # the same file, which now says when that line runs
    faults.small(change.function, statement)                # edits that a test ought to notice

`language.py` says what a language has to supply, and `languages/` has one module for each.
"""
