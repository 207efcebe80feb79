"""From claims and recorded facts to standings and findings. Pure."""
