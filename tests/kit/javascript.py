"""Small JavaScript projects, and the packages that they borrow."""

import json
import subprocess

from kit.tools import cached, needs

PACKAGES = ("jest@30", "ts-jest@29", "vitest@3", "vite@6", "typescript@5", "tsx@4", "pnpm@10")
# These have a folder of their own. Bun's makers publish it as `bun`.
OWN_PACKAGES = {"mocha": ("mocha@12", "chai@4", "tsx@4", "nyc@17"), "bun": ("bun@1.5",)}
SCRIPTS = {"node": "node --test", "jest": "jest", "vitest": "vitest", "mocha": "mocha", "bun": "bun test"}
_ASSERT = 'import assert from "node:assert";\n'
HEADERS = {
    "node": 'import assert from "node:assert";\nimport { after as afterAll, describe, test } from "node:test";\n',
    "jest": 'const assert = require("node:assert");\n',
    "vitest": 'import assert from "node:assert";\nimport { afterAll, describe, expect, test } from "vitest";\n',
    "mocha": _ASSERT + 'import { after as afterAll, before as beforeAll, test } from "mocha";\n',
    "bun": _ASSERT + 'import { afterAll, beforeAll, describe, expect, test } from "bun:test";\n',
}
SOURCE, TESTS = "src/fines.js", "test/fines.test.js"
RED = f"{TESTS}::fines > start on the third day"


def installed(*packages):
    needs("node", "npm")

    def build(folder):
        command = ["npm", "install", "--silent", "--no-audit", "--no-fund", "--prefix", folder, *(packages or PACKAGES)]
        subprocess.run(command, check=True)

    return cached("node", packages or PACKAGES, build) / "node_modules"


def manifest(repo, folder=".", **fields):
    repo.write(f"{folder}/package.json", json.dumps(fields, indent=2))


def start(repo, runner, script=None, modules=None, **fields):
    """An empty project, whose `node_modules` is a link."""
    (repo.path / "node_modules").symlink_to(modules or installed(*OWN_PACKAGES.get(runner, ())))
    repo.write(".gitignore", "node_modules\ndist/\n")
    kind = "commonjs" if runner == "jest" else "module"
    manifest(repo, **{"name": "library", "type": kind, "scripts": {"test": script or SCRIPTS[runner]}, **fields})


def library(repo, runner, **settings):
    """A fine that starts a day late, and a red test that says so."""
    start(repo, runner, **settings)
    is_jest = runner == "jest"
    repo.write(SOURCE, f"{'exports.' if is_jest else 'export const '}fine = (days) => (days > 3 ? days * 20 : 0);\n")
    load = f'const {{ fine }} = require("../{SOURCE}");' if is_jest else f'import {{ fine }} from "../{SOURCE}";'
    check = "assert.strictEqual(fine({}), {})" if runner in ("node", "mocha") else "expect(fine({})).toBe({})"
    lines = [
        load,
        'describe("fines", () => {',
        f'  test("start on the third day", () => {{\n    {check.format(3, 60)};\n  }});',
        f'  test("grow", () => {{\n    {check.format(5, 100)};\n  }});',
        "});\n",
    ]
    repo.write(TESTS, HEADERS[runner] + "\n".join(lines))


def fix(repo):
    repo.replace(SOURCE, "days > 3", "days >= 3")


def outcomes(run):
    return {test["id"]: test["outcome"] for test in run["tests"]}
