"""An agent's session: its hooks, its base, the stop policy, and `init`, `doctor` and `pause`.

`events`, `guard`, `locations`, `session` and `fingerprint` run on every event, and import only light standard
modules. The rest is imported when there is work to do.
"""
