"""The queue of what waits for a person, and the local page on which they decide it."""
