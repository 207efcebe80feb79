"""One verification: choose the base, run the experiments, apply the rules and record the report."""
