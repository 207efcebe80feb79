"""TypeScript, workspaces and build output: the code that runs is the checkout's, and nothing borrowed changes."""

import os

import pytest

from kit.environments import set_containment
from kit.javascript import HEADERS, installed, manifest, outcomes, start

FINE = "export const fine = (days: number): number => (days > 3 ? days * 20 : 0);\n"
TABLE = 'test.each([[3, 60], [5, 100]])("%i days cost %i", (days, cents) => expect(fine(days)).toBe(cents));\n'
LOOP = (
    "for (const [days, cents] of [[3, 60], [5, 100]] as number[][])\n"
    "  test(`${days} days cost ${cents}`, () => assert.equal(fine(days), cents));\n"
)


@pytest.mark.parametrize("runner", ["tsx", "ts-jest", "vitest"])
def test_a_row_dropped_from_a_typescript_table_beside_its_source_needs_review(repo, runner):
    if runner == "tsx":
        start(repo, "node", script="tsx --test src/*.test.ts")
    elif runner == "ts-jest":
        start(repo, "jest", jest={"preset": "ts-jest"})
        repo.write("tsconfig.json", '{"compilerOptions": {"isolatedModules": true, "esModuleInterop": true}}')
    else:
        start(repo, "vitest")
    header = {"tsx": HEADERS["node"], "ts-jest": "", "vitest": HEADERS["vitest"]}[runner]
    repo.write("src/fines.ts", FINE)
    repo.write("src/fines.test.ts", f'{header}import {{ fine }} from "./fines";\n{LOOP if runner == "tsx" else TABLE}')
    repo.mark_base()
    repo.replace("src/fines.test.ts", "[3, 60], ", "")
    repo.append("src/fines.ts", "export const currency = 'EUR';\n")
    repo.commit()
    report = repo.verify()
    finding = report.finding("goalposts.silenced")
    assert (report.verdict, finding["tests"]) == ("review", ["src/fines.test.ts::3 days cost 60"])
    assert "days cost" in finding["old_test"]["text"]
    assert "src/fines.ts" in report.run("claim")["loaded"]


def test_vitests_tests_inside_a_source_file_are_spliced(repo):
    start(repo, "vitest")
    repo.write("vitest.config.ts", 'export default { test: { includeSource: ["src/*.ts"] } };')
    test = 'const { it, expect } = import.meta.vitest; it("third", () => expect(fine(3)).toBe(60));'
    inside = f"if (import.meta.vitest) {{ {test} }}\n"
    repo.write("src/fines.ts", FINE + inside)
    repo.mark_base()
    repo.replace("src/fines.ts", "toBe(60)", "toBe(0)")
    repo.commit()
    assert repo.verify().finding("goalposts.silenced")["tests"] == ["src/fines.ts::third"]


def workspace(repo, manager, main="index.js"):
    """`app` uses `@shop/fines`, really installed by the package manager."""
    repo.env["PATH"] += f":{installed() / '.bin'}"
    repo.write(".gitignore", "node_modules\ndist/\n")
    if manager == "npm":
        manifest(repo, private=True, workspaces=["packages/*"], scripts={"test": "npm test --workspaces --if-present"})
    else:
        manifest(repo, private=True, scripts={"test": "pnpm -r test"})
        repo.write("pnpm-workspace.yaml", "packages: ['packages/*']\n")
    build = {"build": "mkdir -p dist && cp index.js dist"}
    manifest(repo, "packages/fines", name="@shop/fines", version="1.0.0", type="module", main=main, scripts=build)
    wanted = {"@shop/fines": "*" if manager == "npm" else "workspace:*"}
    manifest(repo, "packages/app", name="app", type="module", dependencies=wanted, scripts={"test": "node --test"})
    repo.write("packages/fines/index.js", "export const fine = (days) => (days > 3 ? days * 20 : 0);\n")
    test = 'import { fine } from "@shop/fines";\ntest("third", () => assert.equal(fine(3), 60));\n'
    repo.write("packages/app/app.test.js", HEADERS["node"] + test)
    done = repo.run(manager, "install", "--offline")
    assert done.returncode == 0, done.stdout + done.stderr
    assert (repo.path / ("." if manager == "npm" else "packages/app") / "node_modules/@shop/fines").is_symlink()


@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_a_workspace_link_leads_to_each_checkout_and_not_to_the_working_tree(repo, manager):
    workspace(repo, manager)
    repo.mark_base()
    repo.replace("packages/fines/index.js", "days > 3", "days >= 3")
    repo.commit()
    report = repo.verify()
    assert (report.outcome, report.run("claim")["command"]) == (("pass",), [manager, "test"])
    assert outcomes(report.run("baseline")) == {"packages/app/app.test.js::third": "failed"}
    assert report.run("claim")["imports"]["@shop/fines"] == "packages/fines/index.js"


def test_ignored_build_output_is_made_from_each_tree(repo):
    workspace(repo, "npm", main="dist/index.js")
    repo.mark_base()
    repo.write("packages/fines/dist/index.js", "export const fine = (days) => days * 20;\n")
    repo.append("packages/fines/index.js", "// still late\n")
    repo.commit()
    assert repo.run("npm", "test").returncode == 0
    assert "0 == 60" in repo.verify().finding("tests.failed_at_base_too")["observed"]


def test_yarn_with_its_own_node_options_is_watched_and_coverage_leaves_the_probe_out(repo):
    start(repo, "node", script="NODE_OPTIONS=--no-warnings node --test --experimental-test-coverage")
    repo.env["PATH"] += f":{installed('yarn@1') / '.bin'}"
    repo.write("yarn.lock", "")
    repo.write("a.test.js", HEADERS["node"] + 'test("runs", () => {});')
    repo.commit()
    report = repo.verify()
    assert (report.outcome, report.run("claim")["command"]) == (("pass",), ["yarn", "test"])
    log = repo.truegreen("show", "--log", "claim").stdout
    assert ("all files" in log, ".cjs" in log) == (True, False)


def test_code_loaded_from_the_working_tree_is_an_error(repo):
    start(repo, "node")
    source = repo.write("src/fines.js", "export const fine = 60;")
    repo.write("a.test.js", HEADERS["node"] + f'import "{source.as_uri()}";\ntest("loads", () => {{}});')
    repo.commit()
    set_containment(repo, contained=False)  # bubblewrap would show the checkout at that path
    assert "src/fines.js" in repo.verify().finding("run.foreign_code")["observed"]


def test_caches_stay_out_of_a_borrowed_folder_without_containment_too(repo):
    (modules := repo.root / "modules/node_modules").mkdir(parents=True)
    for entry in installed().iterdir():
        (modules / entry.name).symlink_to(entry)
    (modules / ".cache").mkdir()
    start(repo, "vitest", modules=modules)
    repo.write("vitest.config.ts", "export default {};")
    writes = 'fs.mkdirSync("node_modules/.cache/x", { recursive: true })'
    repo.write("a.test.js", HEADERS["vitest"] + f'import fs from "node:fs";\ntest("writes", () => {{ {writes}; }});')
    repo.commit()
    before = sorted(os.listdir(modules))
    assert repo.verify(*repo.contract("[tests]\ncontain = false")).outcome == ("pass",)
    assert (sorted(os.listdir(modules)), os.listdir(modules / ".cache")) == (before, [])


def test_a_generated_source_is_carried_and_a_package_that_is_not_installed_is_no_failure(repo):
    start(repo, "node", dependencies={"left-out": "1"})
    repo.append(".gitignore", "version.js\n")
    repo.write("src/version.js", "export default 1;")
    repo.write("a.test.js", HEADERS["node"] + 'import "./src/version.js";\ntest("loads", () => {});')
    repo.write("b.test.js", 'import "left-out";')
    repo.commit()
    report = repo.verify()
    assert report.outcome == ("error", "environment.incomplete")
    assert outcomes(report.run("claim")) == {"a.test.js::loads": "passed", "b.test.js": "failed"}


def test_vitest_checks_types_although_its_package_is_read_only(repo):
    set_containment(repo, True)
    start(repo, "vitest", "vitest --typecheck")
    repo.write("tsconfig.json", '{"compilerOptions": {"module": "preserve", "skipLibCheck": true, "types": []}}')
    repo.write("a.test-d.ts", 'import { assertType, test } from "vitest";\ntest("a", () => assertType<number>(1));\n')
    repo.mark_base()
    report = repo.verify()
    assert (report.verdict, report.run("claim")["counts"]["passed"]) == ("pass", 1)
