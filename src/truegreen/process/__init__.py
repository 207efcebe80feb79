"""Child processes: launching them, the sandbox around them, and cleaning up after them."""
