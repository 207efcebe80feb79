"""Sets an agent's words against the facts. Nothing taken from a message is ever executed.

`parse` turns prose into claims and `check` judges them; both are pure. `audit` gathers the facts and calls them. This
module imports none of them, so that a hook pays only for what it asks.
"""
