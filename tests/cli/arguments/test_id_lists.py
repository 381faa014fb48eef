"""The lists that --needs and await --ids take."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from reliq_cli.arguments.policies import parse_id_list
from reliq_store import InvalidInput, NotFound


@given(st.lists(st.tuples(st.integers(1, 2**63 - 1), st.text(", \t\r\n", min_size=1)), min_size=1))
def test_any_mix_of_separators_gives_the_ids(parts):
    text = "".join(f"{number}{separator}" for number, separator in parts)
    assert parse_id_list(text) == [number for number, _ in parts]


@given(st.text().filter(lambda text: not text.startswith("@")))
def test_other_text_is_refused_or_gives_only_what_it_holds(text):
    with suppress(InvalidInput, NotFound):
        assert all(getattr(each, "name", str(each)) in text for each in parse_id_list(text))


NEAR_MISSES = [
    "1",
    "07",
    "0",
    "-",
    "+",
    "_",
    ".",
    "e",
    ",",
    "\n",
    "\0",
    "\u0663",
    "\xb2",
    "9" * 5000,
]


@given(st.lists(st.sampled_from([*(each.encode() for each in NEAR_MISSES), b"\xff"]), max_size=5))
def test_any_file_gives_the_plain_numbers_in_it_or_one_short_error(tmp_path, pieces):
    (tmp_path / "ids").write_bytes(content := b"".join(pieces))
    try:
        ids, said = parse_id_list(f"@{tmp_path / 'ids'}"), ""
    except (InvalidInput, NotFound) as error:
        said = str(error)
    else:
        words = content.replace(b",", b" ").split()
        assert words
        assert all(word.isdigit() for word in words)
        assert ids == [int(word) for word in words]
    assert said.isprintable()
    assert len(said) < 500


def test_a_file_may_have_a_bom_crlf_and_blank_lines(tmp_path):
    (tmp_path / "ids").write_bytes(b"\xef\xbb\xbf1\r\n\r\n2,3")
    assert parse_id_list(f"@{tmp_path / 'ids'}") == [1, 2, 3]
