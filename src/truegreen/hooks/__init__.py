"""An agent's session: its hooks, its base, the stop policy, and `init`, `doctor` and `pause`.

`events` answers each event. It hands a tool call to `guard`, a start or a prompt to `turns`, and a stop to `stop`,
which runs one of the `checks` and lets `stop_policy` decide.

The usual events need only `events`, `dialects`, `guard`, `activity`, `ahead`, `locations`, `session` and
`fingerprint`, which import only light modules. The rest is imported when there is work to do.
"""
