import csv
import io
import itertools
import json
import re
import tracemalloc

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from reliq_cli.input.bulk import FORMS, Layout, read_items
from reliq_store import InvalidInput
from reliq_store.model import limits

PEOPLE = [
    b'{"zip":"00501","name":"Zo\xc3\xab, B","card":"12345678901234567890"}',
    b'{"zip":"02134","name":"=1+1","card":"1.50"}',
]
CSV = 'zip,name,card\n00501,"Zoë, B",12345678901234567890\n02134,=1+1,1.50\n'
SEMICOLONS = "zip;name;card\n00501;Zoë, B;12345678901234567890\n02134;=1+1;1.50\n"
TSV = SEMICOLONS.replace(";", "\t")
JSONL = b"\n".join(PEOPLE).decode() + "\n"
ARRAY = json.dumps([json.loads(person) for person in PEOPLE], indent=2, ensure_ascii=False)


class Arriving:
    """A stream whose input comes in the given pieces."""

    def __init__(self, pieces):
        self.pieces = iter(pieces)

    def read1(self, size):
        return next(self.pieces, b"")


def drafts(data, form, **options):
    data = data.encode() if isinstance(data, str) else data
    return list(read_items(io.BytesIO(data), Layout(form, **options)))


def bodies(data, form, **options):
    return [draft[0] for draft in drafts(data, form, **options)]


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ("csv", CSV),
        ("csv", SEMICOLONS),
        ("csv", TSV),
        ("tsv", TSV),
        ("jsonl", JSONL),
        ("json", ARRAY),
        ("line", JSONL),
    ],
)
def test_files_as_people_save_them(form, text):
    for saved in (
        text,
        "\ufeff" + text.replace("\n", "\r\n"),
        "\n" + text.replace("\n", "\n \n\n"),
        text.rstrip("\n"),
    ):
        assert bodies(saved, form) == PEOPLE
        a_byte_at_a_time = Arriving(bytes([byte]) for byte in saved.encode())
        assert [draft[0] for draft in read_items(a_byte_at_a_time, Layout(form))] == PEOPLE
    for encoding in ("utf-16", "cp1252"):
        assert bodies(text.encode(encoding), form, encoding=encoding) == PEOPLE


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\n" + SEMICOLONS,
        ";;\n" + SEMICOLONS + ";;\n",
        CSV.replace("\n", ",,\n"),
        CSV.replace("\n", "\r"),
        SEMICOLONS.replace(";", "|"),
        'zip, name, card\n00501, "Zoë, B", 12345678901234567890\n02134, =1+1, 1.50\n',
    ],
)
def test_tables_as_spreadsheets_and_hands_write_them(text):
    assert bodies(text, "csv") == PEOPLE


@pytest.mark.parametrize(
    ("form", "data", "expected"),
    [
        ("csv", "Customers\n" + CSV, "line 2: .*title"),
        ("csv", "Customers\n\n" + SEMICOLONS, "line 3: .*title"),
        ("csv", "Customers,,\n" + CSV, "line 2: .*title"),
        ("tsv", "Customers\n" + TSV, "line 2: .*title"),
        ("tsv", CSV, "line 1: .*--each csv"),
        ("csv", "1001,12.50\n1002,3.00\n", "line 1: .*--columns"),
        ("tsv", "\n-1\t\t1\n", "line 2: .*--columns"),
        ("tsv", '"id"\tname\n1\t"Weird Al\n2\tBob\n3\tdisk 5"\n', "line 2: a quote is not closed"),
        ("csv", CSV + "1,2\n", "line 4: the row has 2 cells, but line 1 names 3"),
        ("csv", CSV + "1,2,3,4\n", "line 4: the row has 4 cells"),
        ("csv", CSV + '1,"2,3\n4,5,6\n', "line 4: a quote is never closed"),
        ("csv", CSV + '1,"2,3\n4,"5",6\n', "line 4: a quote is not closed"),
        ("csv", CSV + CSV, "line 4: it repeats the header"),
        ("csv", "a,b, a\n1,2,3\n", "line 1: .*duplicate column, 'a'"),
        ("csv", "a,b;c\n1,2;3\n", "line 1: .*--delimiter"),
        ("csv", CSV.encode("cp1252"), "line 2: .*--encoding"),
        ("csv", CSV.encode("utf-16"), "line 1: .*utf-16"),
        ("jsonl", JSONL.encode("utf-16-le"), "line 1: .*utf-16"),
        ("jsonl", JSONL + "\n{'a': 1}\n", "line 4: it is not valid JSON"),
        ("jsonl", JSONL + "[NaN]\n", "line 3: NaN"),
        ("jsonl", ARRAY, "line 1: .*--each json"),
        ("jsonl", "[" * 101 + "]" * 101, "line 1: .*nested"),
        ("json", "[\n" + "[" * 50_000 + "]" * 50_001, "line 2: .*nested"),
        ("json", JSONL, "line 1: .*--each jsonl"),
        ("json", ARRAY.encode("cp1252"), "line 4: .*--encoding"),
        ("json", ARRAY.encode("utf-16"), "line 1: .*utf-16"),
        ("json", ARRAY.replace('"1.50"', "1,50"), "line 10: it is not valid JSON"),
        ("json", ARRAY[:-1], "line 12: the input ends"),
        ("json", "[1,\n2,\n]", "line 3: .*comma too many"),
        ("json", "[1 2]", "line 1: .*a comma or ]"),
        ("json", "[1]\n[2]", "line 2: .*the array has ended"),
        ("line", "a\nb\0c\0", "line 2: .*--each nul"),
        ("line", "a\rb\r", "line 1: .*CR alone"),
    ],
    ids=lambda value: value[:24],
)
def test_an_ambiguous_file_is_refused_by_line_and_cause(form, data, expected):
    with pytest.raises(InvalidInput, match=f"^{expected}"):
        drafts(data, form)


def test_a_given_delimiter_settles_the_doubt():
    assert bodies("a,b;c\n1,2;3\n", "csv", delimiter=";") == [b'{"a,b":"1,2","c":"3"}']
    assert bodies("note\nx; y\n", "csv", delimiter=",") == [b'{"note":"x; y"}']
    assert bodies('note\n"x;\ny;z"\n', "csv") == [b'{"note":"x;\\ny;z"}']


def test_lines_and_nul_items_keep_their_bytes():
    assert bodies(b" caf\xe9 \nx\ry\n", "line") == [b" caf\xe9 ", b"x\ry"]
    assert bodies(b"a\r\n\0\0 \0\xff", "nul") == [b"a\r\n", b" ", b"\xff"]


def test_numbers_keep_every_digit_in_bodies_and_labels():
    item = '{"id":12345678901234567890123,"g":1.10,"x":' + "9" * 5000 + "}"
    expected = [(item.encode(), "12345678901234567890123", "1.10", None)]
    assert drafts(item, "jsonl", key_field="id", group_field="g") == expected
    assert drafts(f"[{item}]", "json", key_field="id", group_field="g") == expected


def test_fields_become_labels():
    fields = {"key_field": "k", "group_field": "g", "ack_id_field": "a"}
    found = drafts("k,g,a\n007,x,1\n008,,2\n", "csv", **fields)
    assert [draft[1:] for draft in found] == [("007", "x", "1"), ("008", None, "2")]
    for form, data, expected in [
        ("csv", "k,g\n", "line 1: the header has no column 'a'"),
        ("csv", "k,g,a\n,x,1\n", "line 2: the field 'k' is empty"),
        ("jsonl", '\n{"k":1,"a":1}', "line 2: the item has no field 'g'"),
        ("json", '[\n{"k":[],"g":1,"a":1}]', "line 2: the field 'k' must be text or a number"),
    ]:
        with pytest.raises(InvalidInput, match=expected):
            drafts(data, form, **fields)


@pytest.mark.parametrize(
    "layout",
    [
        Layout("xml"),
        Layout("line", key_field="id"),
        Layout("jsonl", delimiter=","),
        Layout("csv", delimiter="::"),
        Layout("csv", key_field=""),
        Layout("json", columns="a"),
        Layout("csv", columns="a,,b"),
        Layout("csv", columns="a,b", key_field="c"),
        Layout("csv", encoding="klingon"),
        Layout("csv", encoding="hex"),
    ],
)
def test_senseless_options_are_refused_before_any_input(layout):
    with pytest.raises(InvalidInput):
        read_items(None, layout)


@pytest.mark.parametrize(
    ("form", "first"),
    [
        ("line", b"a\n"),
        ("nul", b"a\0"),
        ("jsonl", b"{}\r\n"),
        ("json", b"[{}"),
        ("csv", b'a,b\n1,"2\n"\n'),
        ("tsv", b"a\tb\n1\t2\n"),
    ],
)
def test_an_item_comes_without_waiting_for_the_next(form, first):
    stream = Arriving([first, b"not yet"])
    next(read_items(stream, Layout(form)))
    assert stream.read1(1) == b"not yet"


@pytest.mark.parametrize(
    ("form", "start", "filler"),
    [
        ("line", b"x", b"x"),
        ("nul", b"x", b"\n"),
        ("jsonl", b'"', b"x"),
        ("json", b'[["', b"x"),
        ("csv", b'a,b\n"', b"x" * 1023 + b"\n"),
    ],
    ids=lambda value: value[:8],
)
def test_an_endless_item_is_refused(form, start, filler):
    endless = Arriving(itertools.chain([start], itertools.repeat(filler * (65536 // len(filler)))))
    with pytest.raises(InvalidInput, match="larger than 16 MiB"):
        next(read_items(endless, Layout(form)))


def test_the_largest_body_fits():
    largest = b"x" * limits.BODY_BYTES
    assert bodies(largest + b"\r\n", "line") == [largest]
    with pytest.raises(InvalidInput, match=r"line 2: .*16 MiB"):
        bodies(b"\n" + largest + b"x\n", "line")


def test_an_array_is_never_held_whole():
    item = b'{"text":"' + b"x" * 10_000 + b'"},'
    stream = Arriving(itertools.chain([b"["], itertools.repeat(item, 1000), [b"0]"]))
    tracemalloc.start()
    try:
        count = sum(1 for _ in read_items(stream, Layout("json")))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert count == 1001
    assert peak < 1 << 20


def in_pieces(data, size):
    return Arriving(data[start : start + size] for start in range(0, len(data), size))


awkward_text = st.text('ab é,;\t"\\[]{}\n', max_size=6)
json_values = st.recursive(
    st.none() | st.integers() | awkward_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(awkward_text, inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(json_values, max_size=4), st.sampled_from([None, 2]), st.integers(1, 9))
def test_any_array_gives_its_items(items, indent, size):
    data = json.dumps(items, indent=indent, ensure_ascii=False).encode()
    found = read_items(in_pieces(data, size), Layout("json"))
    assert [json.loads(draft[0]) for draft in found] == items


@given(st.lists(st.tuples(awkward_text, awkward_text), max_size=4), st.sampled_from(",;\t"))
def test_any_table_gives_its_rows(rows, delimiter):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("x", "y"), *rows])
    expected = [{"x": x, "y": y} for x, y in rows if (x + y).strip()]
    assert [json.loads(body) for body in bodies(file.getvalue(), "csv")] == expected


fragments = [bytes([byte]) for byte in b'[]{}",;:\\\t\r\n \0a1\xff'] + [
    b'"a"',
    b"sep=",
    b"\xef\xbb\xbf",
]


@given(st.lists(st.sampled_from(fragments), max_size=20).map(b"".join))
@example(b'[\\"]')
@example(b'["\\')
def test_any_input_gives_items_or_names_its_place(data):
    for form, encoding in itertools.product(FORMS, [None, "utf-16"]):
        try:
            outcome = bodies(data, form, encoding=encoding)
        except InvalidInput as error:
            outcome = str(error)
        if isinstance(outcome, str):
            assert re.fullmatch(r"(line|item) [0-9]+: .+", outcome)
        elif form == "json" and outcome and not encoding:
            assert [json.loads(body) for body in outcome] == json.loads(data)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [1, 100])
def test_a_line_break_in_a_cell_is_kept_as_it_is(end, size):
    data = f'note,n\r\n"up{end}down",1\r\n'.encode()
    ((body, *_),) = read_items(in_pieces(data, size), Layout("csv"))
    assert json.loads(body) == {"note": f"up{end}down", "n": "1"}


def test_endless_nesting_is_refused_at_the_limit():
    stream = io.BytesIO(b"[" * (1 << 20))
    with pytest.raises(InvalidInput, match="nested more than 100 deep"):
        list(read_items(stream, Layout("json")))
    assert stream.tell() < 1 << 17


def records(data, form, **options):
    return [json.loads(body) for body in bodies(data, form, **options)]


@pytest.mark.parametrize("delimiter", ",;\t")
@given(st.text('ab,;"\n ', min_size=1, max_size=5).filter(lambda name: "a" in name))
@example("\na")
def test_any_quoted_header_is_read(delimiter, name):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows([(name, "n"), "xy"])
    assert records(file.getvalue(), "csv") == [{name.strip(): "x", "n": "y"}]


def test_plain_tsv_is_read_as_it_is_written():
    rows = [
        ('"Heroes" by Bowie', '"Heroes"'),
        ("1", '"Weird Al'),
        ("2", 'disk 5"'),
        ('"open', 'shut"'),
        (" spaced", '"never closed'),
    ]
    data = "".join(f"{x}\t{y}\n" for x, y in [("x", "y"), *rows])
    assert records(data, "tsv") == [{"x": x, "y": y} for x, y in rows]


@given(st.lists(st.tuples(awkward_text, awkward_text), max_size=4), st.booleans())
def test_tsv_from_a_spreadsheet_gives_its_rows(rows, quotes_all):
    rows = [row for row in rows if not any({"\t", "\n"} <= set(cell) for cell in row)]
    file = io.StringIO()
    quoting = csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL
    csv.writer(file, delimiter="\t", quoting=quoting).writerows([("x", "y"), *rows])
    assert records(file.getvalue(), "tsv") == [{"x": x, "y": y} for x, y in rows if (x + y).strip()]


def test_columns_name_those_of_a_table_with_no_header():
    for form, data in (("csv", "1,2\n3,4\n"), ("csv", "1;2\r\n3;4"), ("tsv", "1\t2\n3\t4\n")):
        assert records(data, form, columns="a, b") == [{"a": "1", "b": "2"}, {"a": "3", "b": "4"}]
    for data, cause in (("a,b\n1,2\n", "drop --columns"), ("1,2,3\n", "--columns names 2")):
        with pytest.raises(InvalidInput, match=f"line 1: .*{cause}"):
            drafts(data, "csv", columns="a,b")
