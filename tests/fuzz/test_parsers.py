from random import Random

import pytest

from fuzz.parsers import PARSERS
from reliq_cli.input.crontab import read_crontab
from reliq_store import InvalidInput
from reliq_store.model import masking
from reliq_store.model.selectors import to_selector
from reliq_store.policy.hiding import Hiding


@pytest.mark.parametrize("name", PARSERS)
def test_any_input_is_read_or_refused(name):
    parser, random = PARSERS[name], Random(0)
    assert sum(parser.try_on(parser.sample(random)) for _ in range(500)) > 20


@pytest.mark.parametrize(
    "text",
    [
        f"0~{'9' * 20}/{'9' * 20} * * * * a",
        "CRON_TZ=__init__/a\n@daily a",
        f"CRON_TZ={'a.' * 49}/a\n@daily a",
        f"CRON_TZ={'a/' * 5000}a\n@daily a",
    ],
    ids=lambda text: text[:12],
)
def test_a_crontabs_absurd_line_is_left(text):
    assert [line.reason for line in read_crontab(text.encode(), "ann").left] == ["invalid"]


def test_a_secret_parameter_is_hidden_whole_however_many_there_are():
    line = Hiding().line
    assert line("a://host?sig_key=ab&api_key=abcd&page=2") == (
        "a://host?sig_key=***&api_key=***&page=2"
    )
    assert line("a://host?" + "&".join(f"token={n}" for n in range(100))) == "a://host?***"


def test_masking_agrees_with_a_search_at_every_byte():
    random = Random(0)
    for _ in range(3000):
        secret, data = (bytes(random.choices(b"aaab", k=random.randint(1, n))) for n in (12, 30))
        ends = range(1, min(len(data), len(secret) - 1) + 1)
        unfinished = max((n for n in ends if data.endswith(secret[:n])), default=0)
        assert masking._unfinished_from(data, [secret]) == len(data) - unfinished
        rests = (secret[n : n + len(data)] for n in range(1, len(secret)))
        remnant = max((len(r) for r in rests if len(r) >= 4 and data.startswith(r)), default=0)
        assert masking._remnant(data, secret) == remnant
        every = [(n, n + len(secret)) for n in range(len(data)) if data.startswith(secret, n)]
        assert list(masking._joined(masking._spans(data, secret))) == list(masking._joined(every))


def test_a_glob_past_its_limit_is_refused():
    assert to_selector([], {"queue": "[" * 1000}).queues
    with pytest.raises(InvalidInput, match="fault is longer than 1,000"):
        to_selector([], {"fault": "[" * 1001})
