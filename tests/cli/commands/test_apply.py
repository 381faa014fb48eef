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


def test_a_handler_follows_a_symlink_to_the_next_release(reliq):
    reliq.shell(
        """set -e; mkdir r1 r2; ln -s r1 current
        printf '[queues.a]\\nhandler = "pwd -P >> ../ran"' > r1/a.toml
        sed s/queues.a/queues.b/ r1/a.toml > r1/b.toml
        reliq apply current/a.toml; (cd current; reliq apply b.toml)
        ln -sfn r2 current; reliq enqueue a x; reliq enqueue b x; reliq worker --drain"""
    )
    assert [line[-3:] for line in (reliq.folder / "ran").read_text().splitlines()] == ["/r2"] * 2
