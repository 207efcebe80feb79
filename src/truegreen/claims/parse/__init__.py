"""From a message to its claims, by the grammar of English status reports. Pure."""
