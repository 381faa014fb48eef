from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reliq_cli.process.live_output import LiveOutput
from reliq_cli.process.masking import Masking
from reliq_cli.process.tail import Tail
from reliq_store.model.outcomes import FAILED, SUCCEEDED, Outcome
from reliq_store.model.secrets import is_secret_name

# Capitals and digits are secret, and nothing else is.
ENV = {"API_TOKEN": "ABABABAC", "DB_PASSWORD": "AC12345", "OWN": "ZZZZZZ", "RELIQ_MASK": "OWN"}
PIECES = [
    *(b"ABABABAC", b"ABABABAC12345", b"AC12345", b"ZZZZZZ", b"ZZZZZZZZZ"),
    *(b"x", b" plain ", b"\n", b":", b"\xff", b" pg://me:URLWORD@host "),
    b"\n::add-mask::TOLD4711\nuse TOLD4711",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=20).map(b"".join)


def stored(data, env=ENV, words=()):
    tail = Tail(1 << 20)
    tail.add(data)
    return Masking(env, words).for_store(Outcome(FAILED, stderr=data), tail.announced).stderr


def reads(text, cuts):
    return [text[a:b] for a, b in pairwise([0, *sorted(cuts), len(text)])]


@given(TEXTS, st.lists(st.integers(0, 200), max_size=40))
def test_a_secret_is_masked_wherever_reads_split_it(text, cuts):
    live, saved = LiveOutput(None, 1 << 20, Masking(ENV)), b""
    for data in reads(text + b"\n", cuts):
        live.add(2, data)
        for piece in live.pieces():
            assert piece.excerpt.start == len(saved)
            saved += piece.excerpt.data
        live.note_saved()
    assert saved == stored(text + b"\n")
    assert not any(byte in saved for byte in b"ABCZUT1234567")
    assert saved.count(b"plain") == text.count(b"plain")


@given(TEXTS, st.lists(st.integers(0, 200), max_size=10), st.integers(16, 60))
def test_a_cut_leaves_at_most_three_bytes_of_a_secret(text, cuts, limit):
    text = text.replace(b"pg://", b"").replace(b"URLWORD", b"")
    tail = Tail(limit)
    for data in reads(text, cuts):
        tail.add(data)
    outcome = Outcome(FAILED, stderr=bytes(tail.data), offsets=(0, tail.start))
    kept = Masking(ENV).for_store(outcome, tail.announced)
    assert not any(byte in kept.stderr[3:] for byte in b"ABCZT1234567")
    assert (kept.offsets[1] > 0) == (len(text) > limit)


def test_the_end_of_a_long_stream_follows_on_from_its_live_output():
    live = LiveOutput(None, 30, Masking(ENV))
    live.add(2, b"one ABABABAC two ABABABAC\n")
    [piece] = live.pieces()
    live.add(2, b"three AC12345\n")
    tail = live.tails[1]
    ended = Outcome(FAILED, stderr=bytes(tail.data), offsets=(0, tail.start))
    kept = live.masking.for_store(ended)
    assert kept.stderr[piece.excerpt.end - kept.offsets[1] :] == b"three ***\n"


def test_a_secret_is_masked_as_programs_spell_it():
    env = {"A_KEY": 'p/w"é 123', "B_KEY": "first line\nsecond line\n", "AUTH": "Bearer abcdef"}
    text = b'p/w\\"\\u00e9 123, p%2Fw%22%C3%A9%20123, second line, abcdef, in-query, in-url'
    words = ["https://me:in-url@host/?page=second&api_key=in-query"]
    assert stored(text, env, words) == b", ".join([b"***"] * 6)


def test_what_is_no_secret_stays():
    text = b"12345 staging http://a:8080,me@b.c echo ::add-mask::$TOKEN\n"
    assert stored(text, {"PIN_SECRET": "12345", "TARGET": "staging"}) == text


def test_a_secret_that_is_announced_late_is_masked_from_the_start():
    assert stored(b"+ T=4711abc\n::add-mask::4711abc") == b"+ T=***\n::add-mask::***"


@pytest.mark.parametrize(
    ("kind", "is_log", "ci", "is_masked"),
    [
        (SUCCEEDED, False, "", False),
        (SUCCEEDED, True, "", True),
        (SUCCEEDED, False, "true", True),
        (FAILED, False, "", True),
    ],
)
def test_only_the_result_of_a_success_stays_exact(monkeypatch, kind, is_log, ci, is_masked):
    monkeypatch.setenv("CI", ci)
    kept = Masking(ENV).for_store(Outcome(kind, None, b"ZZZZZZ", b"ZZZZZZ"), is_log=is_log)
    assert (kept.stdout, kept.stderr) == (b"***" if is_masked else b"ZZZZZZ", b"***")
    assert kept.is_masked == is_masked
    assert (kept.result or kept.stdout) == b"ZZZZZZ"  # A reply is data too.


def test_names_that_suggest_a_secret():
    secret = """GITHUB_TOKEN PGPASSWORD AWS_SECRET_ACCESS_KEY MYSQL_PWD DB_PASS
                npm_config__authToken SLACK_WEBHOOK_URL X-Api-Key Authorization TOKEN2"""
    plain = """PWD OLDPWD PATH SSH_AUTH_SOCK XAUTHORITY GIT_AUTHOR_NAME KEYBOARD MAX_TOKENS
               PASSWORD_FILE SSH_KEY_PATH"""
    assert list(filter(is_secret_name, (secret + " " + plain).split())) == secret.split()


@pytest.mark.parametrize(
    ("variable", "printed", "expected"),
    [
        ("AccountName=storage;AccountKey=k1234567==;", None, "AccountName=storage;AccountKey=***;"),
        ("host=db password='two words'", None, "host=db password='***'"),
        ("https://0123456789abcdef@host/1", None, "https://***@host/1"),
        ("https://continuous-integration@host/1", None, "https://continuous-integration@host/1"),
        ('password="it\'s mine"', "+ : 'it'\\''s mine'", "+ : '***'"),
    ],
)
def test_a_secret_that_is_part_of_a_variable(variable, printed, expected):
    failed = Outcome("failed", "exit:1", stderr=(printed or variable).encode())
    assert Masking({"CONNECTION": variable}).for_store(failed).stderr == expected.encode()
