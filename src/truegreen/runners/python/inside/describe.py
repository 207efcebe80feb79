"""Print where an interpreter keeps its packages. Run with -S, so that no installed code runs.

The answer is a Python literal: importing `json` or `typing` would double the time that this takes.
"""

import os
import site
import sys
import sysconfig


def main() -> None:
    del sys.path[0]
    stdlib_folders = list(sys.path)
    for hook in ("addpackage", "execsitecustomize", "execusercustomize"):
        setattr(site, hook, lambda *arguments: None)
    site.main()
    vars(sysconfig)["_CONFIG_VARS"] = None
    user_scripts = [os.path.join(site.getuserbase(), "bin")] if site.ENABLE_USER_SITE else []
    facts = {
        "version": list(sys.version_info[:3]),
        "implementation": sys.implementation.name,
        "prefix": sys.prefix,
        "base_prefix": sys.base_prefix,
        "executable": os.path.realpath(getattr(sys, "_base_executable", sys.executable)),
        "sites": [entry for entry in sys.path if entry not in stdlib_folders],
        "scripts": [
            *user_scripts,
            os.path.join(sys.prefix, "bin") if sys.prefix != sys.base_prefix else sysconfig.get_path("scripts"),
        ],
        "site_in_a_venv": sysconfig.get_path("purelib", "posix_prefix", {"base": "/", "platbase": "/"}).lstrip("/"),
    }
    print(ascii(facts))


if __name__ == "__main__":
    main()
