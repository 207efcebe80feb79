"""Keep secrets out of everything that is stored, shown or sent. `masker.Masker` is the way in."""
