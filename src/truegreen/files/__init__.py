"""Plumbing for files: reading outside input, the state folder, locks and whole writes."""
