"""Enforce a sandbox's rules with macOS's `sandbox-exec`.

In its profile the last rule that matches decides, so outer folders come first. It compares real paths, such as
/private/tmp. They are passed as parameters, so that no character in a name needs escaping.
"""

from truegreen.process.access import Access, Rules, outermost_first

# No program that is set-user-id starts inside a sandbox. `ps` is one, and test runners use it to find their children.
_OPENING = ("(version 1)", "(allow default)", '(allow process-exec (with no-sandbox) (literal "/bin/ps"))')
# `network*` covers sockets with a path too. A profile cannot tell the run's own port from a database's, so it has none.
_ISOLATED = (
    "(deny network*)",
    "(deny signal)",
    "(allow signal (target same-sandbox))",
    "(deny ipc-sysv-shm ipc-sysv-sem ipc-sysv-msg)",
    "(deny appleevent-send)",
    "(deny lsopen)",
    "(deny job-creation)",
    "(deny user-preference-write)",
)
# Metadata stays readable, or the path to a checkout inside the hidden state folder could not be resolved.
_OPERATIONS: dict[Access, tuple[str, ...]] = {
    "write": ("allow file-read-data", "allow file-write*"),
    "read": ("allow file-read-data", "deny file-write*"),
    "hidden": ("deny file-read-data", "deny file-write*"),
}


def prefix(rules: Rules, *, isolated: bool = False) -> list[str]:
    """The words to put before a command."""
    ordered = outermost_first(rules)
    lines, parameters = list[str](_OPENING), list[str]()
    for number, (path, access) in enumerate(ordered):
        parameters.append(f"-DPATH_{number}={path}")
        lines += [f'({operation} (subpath (param "PATH_{number}")))' for operation in _OPERATIONS[access]]
    if isolated:
        lines += _ISOLATED
        own = (number for number, (path, access) in enumerate(ordered) if access == "write")
        lines += [f'(allow network* (subpath (param "PATH_{number}")))' for number in own]
    # Programs list the folders above their own, as `getcwd` may and as test runners do to find their settings.
    shown = {above for path, access in ordered if access != "hidden" for above in path.parents}
    closed = [path for path, access in ordered if access == "hidden"]
    for number, folder in enumerate(sorted(f for f in shown if any(map(f.is_relative_to, closed)))):
        parameters.append(f"-DABOVE_{number}={folder}")
        lines.append(f'(allow file-read-data (literal (param "ABOVE_{number}")))')
    return ["/usr/bin/sandbox-exec", "-p", "\n".join(lines), *parameters, "--"]
