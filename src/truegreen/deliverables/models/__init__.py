"""Model APIs behind one protocol. Nothing is sent unless the user's environment names a judge."""
