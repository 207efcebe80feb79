"""Secrets are found as people write them, and masked as programs print them."""

import base64
import io
import json
import subprocess
import sys
from urllib.parse import quote, quote_plus

import pytest

from kit.fake_secrets import AWS_ID, AWS_SECRET, KEY_LINES, PRIVATE_KEY, STRIPE, noise, parts_of
from truegreen.masking.masker import Masker
from truegreen.masking.values import holds_a_secret
from truegreen.records.facts import Subject

RANDOM, HEX = noise(24, "random"), noise(40, "hex", "0123456789abcdef")
UUID = "3f2a91c0-8be0-44d7-a1b2-9c0d7e6f5a4b"
WORD = "sword" + "fish"


def masker_of(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Masker(files=[folder / name])


@pytest.mark.parametrize(
    ("name", "content", "printed"),
    [
        (".env", b"API_KEY=abc123def", "abc123def"),
        (".env", b"\xef\xbb\xbfAPI_KEY=abc123def\r\n", "abc123def"),
        (".env", b"EMPTY=\nAPI_KEY=abc123def\nAPI_KEY=other", "abc123def"),
        (".env", b"export PASSWORD = correct horse  # rotated in May", "correct horse"),
        (".env", b"PASSWORD='abc #123'", "abc #123"),
        (".env", b'PASSWORD="abc\\"123"', 'abc"123'),
        (".env", b'PRIVATE_KEY="first line\\nsecond line"', "second line"),
        (".env.test", f"PARTNER={HEX}", HEX),
        (".env.test", f"HEROKU={UUID}", UUID),
        (".env.test", "ADMIN=Summer2024!", "Summer2024!"),
        (".env", "DB=postgres://app:p%40ss%2Fword9@db/app", "p@ss/word9"),
        (".env", f"DB=Server=db;Password={WORD};", WORD),
        (".env", f"ERRORS=https://{HEX}@errors.example/1", HEX),
        ("local.json", json.dumps({"partners": [{"licence": RANDOM}]}), RANDOM),
        ("local.json", json.dumps({"key": "my-key-1a2b"}), "my-key-1a2b"),
        ("local.json", f'{{// a comment\n"dbPassword": "{WORD}"}}', WORD),
        ("account.json", json.dumps({"private_key": PRIVATE_KEY}), KEY_LINES[3]),
        ("local.yml", f"db:\n  password: !plain {WORD}\n---\nother: 1", WORD),
        ("local.toml", f"[mail]\napi_key = '{WORD}'", WORD),
        ("local.ini", f"[db]\npassword: {WORD}%", f"{WORD}%"),
        ("local.properties", "db.password sword\\\n  fish", WORD),
        ("key.pem", PRIVATE_KEY, KEY_LINES[3]),
        ("token", f"{HEX}\n", HEX),
        ("local_settings.py", f"SECRET_KEY = '{RANDOM}'", RANDOM),
        (".netrc", f"machine example login me password {WORD}", WORD),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_secret_of_a_carried_file_is_masked(tmp_path, name, content, printed):
    assert masker_of(tmp_path, name, content).text(f"<{printed}>") == "<[masked]>"


ORDINARY_SETTINGS = {
    "CURRENCY": "EUR",
    "USE_TOKEN": "true",
    "DB_HOST": "localhost",
    "DB_NAME": "shop_test2",
    "POSTGRES_PASSWORD": "postgres",
    "AWS_REGION": "eu-central-1",
    "MODEL": "gpt-4o-mini-2024-07-18",
    "BUCKET": "s3-e2e-assets",
    "STARTED": "2024-05-01T10:20:30Z",
    "MAIL_FROM": "shop24@example.com",
    "TOKEN_FILE": "/run/token",
    "TOKEN_URL": "https://login.example/oauth2/token",
    "AUTH_BACKEND": "django.contrib.auth",
    "KEY_PREFIX": "shop_cache",
    "CACHE": "redis://cache:6379/0",
    "GIT_COMMIT": HEX,
    "TENANT_ID": UUID,
    "key": "currency",
    "token": "identifier",
    "author": "Somebody",
}


def test_ordinary_settings_stay_readable(tmp_path):
    text = " ".join(ORDINARY_SETTINGS.values())
    assert masker_of(tmp_path, "local.json", json.dumps(ORDINARY_SETTINGS)).text(text) == text
    assert Masker(ORDINARY_SETTINGS.items()).text(text) == text


def test_the_ids_in_a_carried_data_file_stay_readable(tmp_path):
    rows = [{"customer": noise(16, row)} for row in range(1000)]
    assert masker_of(tmp_path, "rows.json", json.dumps(rows)).text(str(rows)) == str(rows)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yml", "a: &a [*a, *a]"),
        ("a.yml", "{"),
        ("a.json", "[" * 100_000),
        ("a.ini", "["),
        ("a.properties", "a=\\u1"),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_that_does_not_parse_is_no_obstacle(tmp_path, name, content):
    assert masker_of(tmp_path, name, content).text("fine") == "fine"


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("key {}.", STRIPE),
        ("id={},", AWS_ID),
        ("'{}'", AWS_SECRET),
        ("'{}'", "sk_" + "live_4eC3...zdp7dcAbCdEfG"),
        ("{}", "gh" + "p_" + noise(36, 1)),
        ("{}", "gl" + "pat-" + noise(20, 2)),
        ("{}", "S" + f"G.{noise(22, 3)}.{noise(43, 4)}"),
        ("{}", "sk-" + "ant-api03-" + noise(90, 5)),
        ("{}", "ey" + f"J{noise(30, 6)}.ey" + f"J{noise(60, 7)}.{noise(43, 8)}"),
        ("Server=db;User Id=sa;Password={};Encrypt=true", WORD),
        ("Driver=x;PWD={};", "{sword;fish}"),
        ("host=db password={} dbname=shop", WORD),
        ("host=db password='{}' dbname=shop", "sword fish"),
        ("AccountName=shop;AccountKey={};EndpointSuffix=x", noise(86, 9) + "=="),
        ("https://db.example/?password={}&ssl=1", WORD),
        ("https://api.example/?a=1&api_key={}", HEX),
        ("postgres://app:{}@db/shop", "p@ss%2F1"),
        ("redis://:{}@cache", WORD),
        ("next=%3Fpassword%3D{}", WORD),
        ('{{\\"password\\": \\"{}\\"}}', "hunter" + "22"),
        ("DB_PASSWORD={}", "hunter" + "22"),
        ("Authorization: Bearer {}", RANDOM),
        ("mysql --password {} shop", WORD),
    ],
    ids=lambda value: value[:12],
)
def test_an_unknown_secret_is_masked_by_its_shape(form, secret):
    assert Masker().text(form.format(secret)) == form.format("[masked]")


@pytest.mark.parametrize(
    "text",
    [
        f"assert '{HEX}' == 'sha256:{HEX}{HEX[:24]}'",
        f"key={UUID} cache_key={HEX}",
        "token = next(tokens)",
        "assert Token(type='NAME', value='x') == token: IDENTIFIER_EXPRESSION_START",
        "token = lexer.next_significant_token()",
        "connect(host=host, password=password)",
        "password = settings.DB_PASSWORD2",
        "password = make_password2(raw)",
        "def login(password: Optional[str] = None):",
        "{'password': 'This field is required.'}",
        'f"postgres://{user}:{password}@db?password={password}"',
        "FATAL: password authentication failed for user",
        "--password --help",
        "PWD=/home/me/shop2 OLDPWD=/home/me2",
        "--- PASS: TestParse/utf8 (0.00s)",
        "PASS: test_v2_api",
        "# pass 12",
        "test password::tests::hashes_v2 ... ok",
        "http://localhost:8080/users/me@example.com",
        "tests/test_api.py::test_risk_live_updates_for_s3_and_ec2[v1-200]",
        "at org.example.HttpClient2Test.shouldRetryOn503(HttpClient2Test.java:41)",
        "/usr/lib/Python3/SitePackages/Requests2x",
        "integrity sha512-" + noise(86, "integrity") + "==",
        "-----BEGIN CERTIFICATE-----\n" + KEY_LINES[0],
    ],
)
def test_ordinary_output_stays_readable(text):
    assert Masker().text(text) == text


@pytest.mark.parametrize(
    "printed",
    [
        PRIVATE_KEY,
        json.dumps(PRIVATE_KEY),
        PRIVATE_KEY.replace("\n", "\nE         + "),
        PRIVATE_KEY[:600],
        PRIVATE_KEY[600:],
    ],
    ids=["plain", "escaped", "in a diff", "its start", "its end"],
)
def test_an_unknown_private_key_is_masked_line_by_line(printed):
    masked = Masker().text(f"before\n{printed}\nafter")
    assert [part for line in KEY_LINES for part in parts_of(line, masked)] == []
    assert (masked[:6], masked[-5:], masked.count("\n")) == ("before", "after", printed.count("\n") + 2)


@pytest.mark.parametrize(
    "encode",
    [
        json.dumps,
        repr,
        quote,
        quote_plus,
        lambda secret: repr(secret.encode()),
        *(
            lambda secret, user=user: base64.b64encode(f"{user}:{secret}!".encode()).decode()
            for user in ("a", "ab", "")
        ),
    ],
)
def test_a_known_secret_is_masked_in_each_encoding(encode):
    secret = 'ab "é\\ c/d&ef'
    masked = Masker([("PASSWORD", secret)]).text(encode(secret))
    assert "[masked]" in masked
    assert len(masked.replace("[masked]", "")) <= 8


@pytest.mark.parametrize(
    ("secret", "printed", "expected"),
    [
        (RANDOM, f"'{RANDOM[:6]}...{RANDOM[-7:]}'", "'[masked]...[masked]'"),
        (
            RANDOM,
            f"Skipping 9 characters\n- {RANDOM[9:20]}",
            "Skipping 9 characters\n- [masked]",
        ),
        ("bookshop", "/checkout/bookshop/bookshop.json: bookshop", "/checkout/bookshop/bookshop.json: [masked]"),
        ("correct-horse-battery", "'correct-hors...se-battery'", "'[masked]...[masked]'"),
        ("django-insecure-" + RANDOM, "an insecure django-insecure setting", "an insecure django-insecure setting"),
    ],
)
def test_the_telling_parts_of_a_known_secret_are_masked(secret, printed, expected):
    assert Masker([("SECRET_KEY", secret)]).text(printed) == expected


def test_an_unknown_key_that_was_cut_in_two_is_masked():
    assert Masker().text(f"see {STRIPE[:18]} […] {STRIPE[25:]} above") == "see [masked] […] [masked] above"


@pytest.mark.parametrize("border", [1 << 20, (1 << 20) - (1 << 14)])
@pytest.mark.parametrize("secret", ["abc123def", STRIPE, PRIVATE_KEY], ids=["known", "key", "private key"])
def test_a_secret_that_straddles_two_chunks_of_a_log_is_masked(secret, border):
    masker = Masker([("TOKEN", "abc123def")])
    before, after = b"\xff" + b" " * (border - len(secret) // 2), b"\r\n" * 20_000
    masked = b"".join(masker.stream(io.BytesIO(before + secret.encode() + after)))
    assert masked == before + masker.text(secret).encode() + after
    assert b"[masked]" in masked


def test_tags_tell_secrets_apart_and_say_nothing_of_a_known_value():
    masker = Masker([("A_PASSWORD", WORD), ("B_PASSWORD", "other-one")])
    tagged = [masker.tagged(secret) for secret in (WORD, "other-one", STRIPE, STRIPE + "x")]
    assert len(set(tagged)) == 4
    assert Masker([("A_PASSWORD", "rotated")]).tagged("rotated") == tagged[0]
    assert Masker().tagged(STRIPE) == tagged[2]
    assert [masker.text(each) for each in tagged] == tagged


def test_a_record_keeps_its_ids_even_where_one_equals_a_secret():
    subject = Masker([("TOKEN", HEX)]).record(Subject(HEX, HEX, title=f"Use {HEX}"))
    assert subject == Subject(HEX, HEX, title="Use [masked]")


def test_a_command_gives_its_secrets_away():
    command = ("env", f"DB_PASSWORD={WORD}", "check", "--token", HEX, "-q")
    assert Masker().knowing(command).command(command) == (
        "env",
        "DB_PASSWORD=[masked]",
        "check",
        "--token",
        "[masked]",
        "-q",
    )


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("PAYMENTS", STRIPE, True),
        ("DB", "postgres://app:pw@db", True),
        ("PARTNER", RANDOM, True),
        ("GITHUB_SHA", HEX, False),
        ("PATH", f"/nix/store/{HEX}-python3/bin:/usr/bin", False),
        ("PWD", "/home/me/shop", False),
    ],
    ids=lambda value: str(value)[:8],
)
def test_a_variable_with_a_secret_is_recognised(name, value, expected):
    assert holds_a_secret(name, value) == expected


def test_usual_output_is_masked_without_importing_the_detectors():
    text = f"/tmp/pytest-of-me/tests/test_shop.py::test_the_total_is_rounded[{UUID}] sha256:{HEX}"
    script = f"import sys, truegreen.masking.masker as s; s.Masker().text({text!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "detect_secrets" not in loaded
