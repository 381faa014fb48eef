import pytest

from reliq_cli.process import environment

URL = "postgresql://u:hunter2@127.0.0.1:1/jobs"
WITH_PARAMETER = "postgresql://127.0.0.1:1/jobs?password=hunter2"


@pytest.mark.parametrize("url", [URL, WITH_PARAMETER])
def test_keep_env_leaves_out_the_stores_password(url, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", url)
    monkeypatch.setenv("ORM_URL", url.replace("postgresql", "postgresql+psycopg"))
    monkeypatch.setenv("CACHE_URL", "redis://u:other@127.0.0.1:1")
    env = environment.capture(["true"], [], None, url, keep_env=True, any_host=False).env
    assert "hunter2" not in str(env)
    assert "CACHE_URL" in env


def test_a_misplaced_url_is_repeated_without_its_password(inside):
    for url in (URL, WITH_PARAMETER, URL.replace("hunter2", "hunter2" * 20)):
        for verb in ("status", "inspect"):
            complaint = inside(verb, url, status=2).err
            assert "postgresql://" in complaint
            assert "hunter2" not in complaint


def test_libpq_settings_are_not_taken_for_a_file(inside, tmp_path):
    refused = inside("enqueue", "a", "x", "--db", "host=127.0.0.1 password=hunter2", status=2)
    assert "hunter2" not in refused.err
    assert not list(tmp_path.glob("host*"))
    inside("enqueue", "a", "x", "--db", "./host=a.db")
