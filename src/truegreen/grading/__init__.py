"""Grade patches in bulk against SWE-bench instances, with one watched run for each."""
