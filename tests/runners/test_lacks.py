"""What a failure says is absent, in each language's words."""

import pytest

from kit.facts import result
from truegreen.runners.containers import clash_in
from truegreen.runners.lacks import in_a_failure


def read(message, statement="", name="a", **fields):
    found = next(in_a_failure(result(name, "failed", message=message, **fields), statement), None)
    return found and f"{found.kind} {found.name}"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("a_test.go:4:2: no required module provides package go.invalid/x/y; to add it:", "module go.invalid/x/y"),
        ("unresolved import `rand`", "module rand"),
        ("package org.joda.time does not exist", "module org.joda.time"),
        ("ImportError: cannot import name 'A' from 'attr' (/v/site-packages/attr/__init__.py)", "version attr"),
        ("ImportError: cannot import name 'A' from 'till' (/checkout/till/__init__.py)", None),
        ("ImportError: libGL.so.1: cannot open shared object file: No such file or directory", "library libGL.so.1"),
        ("a.go:3:10: fatal error: vips/vips.h: No such file or directory", "library vips/vips.h"),
        ("KeyError: 'DATABASE_URL'", "variable DATABASE_URL"),
        ("API_KEY must be set: NotPresent", "variable API_KEY"),
        ("environment variable `API_KEY` not defined at compile time", "variable API_KEY"),
        ("Error: spawnSync ffmpeg ENOENT", "program ffmpeg"),
        ('exec: "ffmpeg": executable file not found in $PATH', "program ffmpeg"),
        ('java.io.IOException: Cannot run program "ffmpeg": error=2', "program ffmpeg"),
        ("Error: Command failed: ffmpeg -i a /bin/sh: 1: ffmpeg: not found", "program ffmpeg"),
        ("CalledProcessError: Command 'ffmpeg -i a' returned non-zero exit status 127.", "program ffmpeg"),
        ("make: ffmpeg: No such file or directory", "program ffmpeg"),
        ("dial tcp 127.0.0.1:5432: connect: connection refused", "service 127.0.0.1:5432"),
        ('connection to server at "localhost" (::1), port 5432 failed: Connection refused', "service ::1:5432"),
        ("web.go:5:12: pattern all:dist: no matching files found", "generated dist"),
        ("FileNotFoundError: [Errno 2] No such file or directory: 'rates.csv'", None),
        ('got "", want "API_KEY is not set"', None),
        ("assert 'ok' == 'sh: ffmpeg: not found'", None),
    ],
)
def test_a_message_names_what_is_absent(message, expected):
    assert read(message) == expected


def test_where_the_message_names_nothing_the_statement_or_the_cause_does():
    unwrapped = "called `Result::unwrap()` on an `Err` value: "
    assert read(unwrapped + "NotPresent", 'std::env::var("API_KEY").unwrap();') == "variable API_KEY"
    assert read(unwrapped + "Os { code: 2, kind: NotFound }", 'Command::new("ffmpeg").output()') == "program ffmpeg"
    assert read(unwrapped + "Os { code: 2, kind: NotFound }", 'File::open("rates.csv")') is None
    assert read("ExceptionInInitializerError", output="Caused by: API_KEY is not set") == "variable API_KEY"


@pytest.mark.parametrize(
    ("said", "named"),
    [
        ('Conflict. The container name "/shop-db" is already in use by container "29add8".', "named shop-db"),
        ('creating container storage: the container name "db" is already in use by 29add8.', "named db"),
        ("on endpoint db-1 (8e8c): Bind for 0.0.0.0:5432 failed: port is already allocated", "port 5432"),
        ("exposing port TCP 0.0.0.0:5432 -> 0.0.0.0:0: listen tcp :5432: bind: address already in use", "port 5432"),
        ("failed to bind host port for 0.0.0.0:5432:172.18.0.2:80/tcp: address already in use", "port 5432"),
        ("failed to bind host port 127.0.0.1:5432/tcp: address already in use", "port 5432"),
    ],
)
def test_a_clash_is_named(said, named):
    assert f"{named}," in clash_in(f"Error response from daemon: {said}").problem


def test_another_complaint_is_no_clash():
    assert clash_in("Error response from daemon: pull access denied for shop") is None
