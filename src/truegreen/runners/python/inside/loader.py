"""Make the probe importable. A one-line start-up hook runs this file, with FOLDER set to where it lies.

The probe is compiled under a name in angle brackets, which coverage tools take for "not a file".
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

FOLDER: str
PACKAGE = "truegreen_probe"


class ProbeImporter:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != PACKAGE:
            return None
        return ModuleSpec(name, self, is_package=name == PACKAGE)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["FOLDER"] = self.folder
        name = module.__name__.partition(".")[2] or "__init__"
        with open(os.path.join(self.folder, name + ".py"), "rb") as source:
            exec(compile(source.read(), f"<{module.__name__}>", "exec"), vars(module))


if PACKAGE not in sys.modules:
    sys.meta_path.append(ProbeImporter(globals()["FOLDER"]))
    __import__(PACKAGE + ".startup", fromlist=["start"]).start(globals()["IN_OVERLAY"])
