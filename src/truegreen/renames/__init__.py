"""Follow what a change renamed or moved, so that the base's tests can still judge it. Text goes in and comes out.

    the code                    the base's test              head's test                   what `pinned` runs
    def fmt  ->  def price      assert fmt(150) == "1.50"    assert price(150) == "1.5"    assert price(150) == "1.50"

`finding.py` and `pairing.py` read the code: a definition that went away, and another that came in its place and in no
other's, are a rename. A name that is still there was not renamed. `rewriting.py` then sets each of the base's tests
beside head's version, and takes over those differences, and only those, that a rename explains. `imports.py` does the
same for what a test imports.
So after a pure rename the old tests become head's, and a bent assertion stays as the base wrote it.

Files are handled as Latin-1 text, so that a position in the text is a position in the parser's bytes.
"""
