import os

FILE = '\ufeff[defaults]\r\nretries = 3\r\n\r\n[queues.mail]\r\nhandler = "./send.sh"\r\n'


def test_apply_shows_then_makes_the_change_and_config_reads_it_back(reliq):
    (folder := reliq.folder / "etc").mkdir()
    (folder / "queues.toml").write_bytes(FILE.encode())
    difference = '  [defaults]\n+ retries = 3\n+ [queues.mail]\n+ handler = "./send.sh"\n'
    assert reliq("apply", "etc/queues.toml", "--dry-run").out == difference
    assert not os.path.exists(reliq.location)
    assert reliq("apply", "etc/queues.toml").out == difference
    assert reliq.json("config") == {
        "defaults": {"retries": 3},
        "queues": {"mail": {"folder": str(folder), "handler": "./send.sh"}},
    }
    assert reliq.shell("reliq config | reliq apply - --json").out == "[]\n"


def test_a_bad_file_is_named_and_makes_no_store(reliq):
    (reliq.folder / "bad.toml").write_text(FILE + 'ttl = "soon"\n')
    assert "bad.toml: queues.mail.ttl: 'soon'" in reliq("apply", "bad.toml", status=2).err
    assert "absent.toml" in reliq("apply", "absent.toml", status=2).err
    assert not os.path.exists(reliq.location)
