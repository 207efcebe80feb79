"""Run a project's tests on any tree: its suites, their environments, the checkout and the run cache."""
