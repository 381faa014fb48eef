"""A table's first row must not be lost by being taken for a header."""


def test_a_first_row_with_a_mail_address_is_no_header(reliq):
    line = "printf 'Ada,a@x.org\\nBo,b@x.org\\n' | reliq enqueue q --each csv"
    assert "--columns" in reliq.shell(line, status=2).err
    assert reliq.shell(f"{line} --columns name,mail").out.split() == ["1", "2"]
