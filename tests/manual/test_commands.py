"""Every command in the manual is taken from its page and run. The two tables hold the exceptions.

A synopsis, with placeholders or [options], is parsed by the real command line with all of them filled in.
"""

import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import replace

import click
import pytest

from kit import scenes
from kit.manual import PAGES, ROOT, called, commands, name_of
from kit.provider import Provider
from kit.reader import Reader
from kit.tools import needs

# What is typed in place of what the page says.
SUBSTITUTIONS = {
    r"^ssh-keygen ": "ssh-keygen -N '' ",  # there is no terminal to ask for a passphrase
    r"^truegreen approve .*": r"\g<0> --key ../owner",  # nor to confirm in
    r"^(truegreen accept) 3f2a91c0": r"\1 $FINDING",
    r"^truegreen (review|accept).*": rf"{sys.executable} -P {ROOT}/tests/kit/terminal.py \g<0>",
    r"^truegreen serve(?! --export)": r"briefly \g<0>",  # stopped once it has printed its address
    r"^\./dev demo": r"\g<0> --help",  # tests/test_installing.py runs the demo itself
    r"bench run starter (--agent .*) --trials 3": r"bench run ../tasks \1 --trials 1",  # one quick task
    r"bench new 3f2a91c": "bench new HEAD",
    r"bench remove \d\S+": """bench remove $(ls "$TRUEGREEN_HOME/benches" | grep '^[0-9]')""",
    r"path/to/repository": ".",
    r"/opt/app/bin/pytest": '"$(command -v pytest)"',
}
# What is slow, or needs a package index or a cluster: the test or script that runs its like. Here it is only parsed.
ELSEWHERE = {
    r"pip install ": "tests/test_installing.py::test_it_installs_without_extras_and_runs_the_demo",
    r"^pipx install ": "tests/test_installing.py::test_it_installs_without_extras_and_runs_the_demo",
    r"^\./dev (test|lint)": ".ci/run",
    r"bench run starter$": "tests/test_installing.py::test_it_installs_without_extras",  # one task, one script
    r" --ray ": "tests/bench/test_ray.py::test_two_nodes_of_which_one_is_killed",
    r" -- tox ": "tests/runners/test_wrappers.py::test_tox_is_followed",
    r" -- nox ": "tests/runners/test_wrappers.py::test_nox_is_followed",
    r" -- docker compose ": "tests/runners/test_containers.py::test_results_come_back_through_the_mount",
    r" -- GOFLAGS=": "tests/runners/test_go.py::test_a_dropped_variable_counts_when_it_is_in_the_command",
    r"^python benchmarks/": "tests/manual/test_commands.py::test_the_benchmarks_take_their_arguments",
}

ALL = [command for page in PAGES for command in commands(page)]
IN_BLOCKS = {command.text for command in ALL if command.kind != "inline"}


def is_only_a_name(command):
    """As in "`truegreen build` gives the task to an agent": without arguments, it is not yet a command."""
    if command.kind != "inline":
        return False
    subcommand, rest = called(command.words)
    return not rest and (isinstance(subcommand, click.Group) or any(each.required for each in subcommand.params))


def is_only_parsed(command):
    return command.is_synopsis or any(re.search(pattern, command.text) for pattern in ELSEWHERE)


def to_run(page):
    """A command that the prose repeats from a block is run there."""
    for command in commands(page):
        repeated = command.kind == "inline" and command.text in IN_BLOCKS
        if not (repeated or is_only_a_name(command) or is_only_parsed(command)):
            text = command.text
            for pattern, typed in SUBSTITUTIONS.items():
                text = re.sub(pattern, typed, text)
            yield replace(command, text=text)


@pytest.mark.parametrize("page", [page for page in PAGES if list(to_run(page))], ids=name_of)
def test_a_reader_can_follow_the_page(repo, page):
    needs("bash")
    scene = getattr(scenes, page.stem.lower().replace("-", "_"), scenes.usual)
    with Reader(scenes.project(repo), to_run(page)) as reader, Provider() as provider:
        repo.env["TRUEGREEN_JUDGE_URL"] = provider.url  # whichever judge a page names
        scene(reader, repo, provider)
        reader.finish()


def test_the_command_line_parses_what_is_not_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1").touch()
    for command in ALL:
        if command.text.startswith("truegreen ") and is_only_parsed(command):
            subcommand, rest = called(command.words)
            assert not isinstance(subcommand, click.Group), command
            subcommand.make_context(command.text, rest).close()


def test_the_command_of_each_synopsis_is_also_run():
    typed = "\n".join(command.text for page in PAGES for command in to_run(page))
    synopses = [command.words for command in ALL if command.is_synopsis and command.words[0] == "truegreen"]
    names = {" ".join(words[: len(words) - len(called(words)[1])]) for words in synopses}
    assert [name for name in sorted(names) if name not in typed] == []


PARSE_AND_STOP = """
import argparse, os, runpy, shlex, sys, unittest.mock

class Parsed(BaseException): pass

def parse_and_stop(*arguments, parse=argparse.ArgumentParser.parse_args):
    parse(*arguments)
    raise Parsed

argparse.ArgumentParser.parse_args = parse_and_stop
sys.modules["mutations"] = unittest.mock.MagicMock()  # it needs mutmut, which no extra has
for line in sys.stdin:
    script, *_ = sys.argv[:] = shlex.split(line)
    sys.path.insert(0, os.path.dirname(script))
    try:
        runpy.run_path(script, run_name="__main__" if "argparse" in open(script).read() else "loaded")
    except Parsed:
        pass
    print(line, end="")
"""


def test_the_benchmarks_take_their_arguments():
    """They run for minutes, so each is stopped when it has parsed them. One with no parser is only loaded."""
    lines = "".join(shlex.join(each.words[1:]) + "\n" for each in ALL if each.text.startswith("python benchmarks/"))
    done = subprocess.run([sys.executable, "-c", PARSE_AND_STOP], input=lines, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == lines != "", done.stderr


def test_what_pip_and_dev_are_given_exists():
    typed = "\n".join(IN_BLOCKS)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert set(re.findall(r"\.\[(\w+)\]", "\n".join(page.read_text() for page in PAGES))) <= set(extras)
    given = [word for words in re.findall(r"dev test (.*)", typed) for word in words.split()]
    assert all(word == "--all" or (ROOT / word).exists() for word in given)


def test_each_exception_is_still_needed_and_what_it_names_exists():
    unused = [each for each in SUBSTITUTIONS | ELSEWHERE if not any(re.search(each, command.text) for command in ALL)]
    assert unused == []
    for file, _, test in (name.partition("::") for name in ELSEWHERE.values()):
        wanted = [f"def {test}"] if test else ["\n./dev lint\n", "\n./dev test --all\n"]
        assert all(each in (ROOT / file).read_text() for each in wanted)
