"""From claims and recorded facts to a status for each claim, and findings. Pure."""
