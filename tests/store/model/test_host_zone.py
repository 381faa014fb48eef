import pytest

from reliq_store.model.errors import InvalidInput
from reliq_store.model.host_zone import host_zone


@pytest.fixture
def etc(tmp_path, monkeypatch):
    monkeypatch.delenv("TZ", raising=False)
    return tmp_path


@pytest.mark.parametrize(
    ("setting", "name"),
    [
        ("Europe/Paris", "Europe/Paris"),
        (":Asia/Tokyo", "Asia/Tokyo"),
        ("/opt/zoneinfo/posix/America/Argentina/Salta", "America/Argentina/Salta"),
        ("", "UTC"),
    ],
)
def test_tz_comes_first(etc, monkeypatch, setting, name):
    (etc / "localtime").touch()
    (etc / "timezone").write_text("Europe/Rome\n")
    monkeypatch.setenv("TZ", setting)
    assert host_zone(etc) == name


def test_the_link_comes_before_the_recorded_name(etc):
    zone = etc / "zoneinfo/Europe/Paris"
    zone.parent.mkdir(parents=True)
    zone.touch()
    (etc / "localtime").symlink_to("zoneinfo/Europe/Paris")
    (etc / "timezone").write_text("Europe/Rome\n")
    assert host_zone(etc) == "Europe/Paris"


def test_a_copied_zone_needs_a_recorded_name_and_none_at_all_is_utc(etc):
    assert host_zone(etc) == "UTC"
    (etc / "localtime").touch()
    with pytest.raises(InvalidInput, match=r"no IANA name.*--tz"):
        host_zone(etc)
    (etc / "timezone").write_text("Europe/Rome\n")
    assert host_zone(etc) == "Europe/Rome"


def test_a_posix_rule_has_no_name(etc, monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    with pytest.raises(InvalidInput, match="no IANA name"):
        host_zone(etc)
