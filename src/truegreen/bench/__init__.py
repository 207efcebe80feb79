"""A bench for coding agents: tasks with hidden tests, trials, and their scores."""
