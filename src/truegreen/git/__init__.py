"""Git: the user's repository, its history, snapshots and checkouts. Nothing here writes to the user's own files."""
