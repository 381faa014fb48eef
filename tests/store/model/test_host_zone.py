import zoneinfo
from pathlib import Path

import pytest

from reliq_store.model.errors import InvalidInput
from reliq_store.model.host_zone import host_zone, system_zone


@pytest.fixture
def etc(tmp_path, monkeypatch):
    monkeypatch.delenv("TZ", raising=False)
    return tmp_path


def copy(zone, to):
    source = next(path for root in zoneinfo.TZPATH if (path := Path(root, zone)).exists())
    to.parent.mkdir(parents=True, exist_ok=True)
    to.write_bytes(source.read_bytes())


@pytest.mark.parametrize(
    ("setting", "name"),
    [
        ("Europe/Paris", "Europe/Paris"),
        (":Asia/Tokyo", "Asia/Tokyo"),
        ("{}/posix/America/Argentina/Salta", "America/Argentina/Salta"),
        ("", "UTC"),
    ],
)
def test_tz_comes_first_but_not_for_daemons(etc, monkeypatch, setting, name):
    copy("America/Argentina/Salta", etc / "posix/America/Argentina/Salta")
    copy("Europe/Rome", etc / "localtime")
    (etc / "timezone").write_text("Europe/Rome\n")
    monkeypatch.setenv("TZ", setting.format(etc))
    assert (host_zone(etc), system_zone(etc)) == (name, "Europe/Rome")


def test_the_link_comes_before_the_recorded_name(etc):
    copy("Europe/Paris", etc / "zoneinfo/Europe/Paris")
    (etc / "localtime").symlink_to("zoneinfo/Europe/Paris")
    (etc / "timezone").write_text("Europe/Rome\n")
    assert host_zone(etc) == "Europe/Paris"


def test_no_zone_at_all_is_utc(etc):
    assert host_zone(etc) == "UTC"


@pytest.mark.parametrize("recorded", ["", "Etc/UTC", "Africa/Algiers"])
def test_a_name_whose_clocks_differ_is_not_trusted(etc, recorded):
    copy("Europe/Rome", etc / "zoneinfo/Etc/UTC")
    (etc / "localtime").symlink_to("zoneinfo/Etc/UTC")
    (etc / "timezone").write_text(recorded)
    with pytest.raises(InvalidInput, match=r"no IANA name.*--tz"):
        host_zone(etc)


def test_a_file_that_is_no_zone_has_no_name(etc):
    (etc / "localtime").touch()
    with pytest.raises(InvalidInput, match="no IANA name"):
        host_zone(etc)


def test_a_posix_rule_has_no_name(etc, monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    with pytest.raises(InvalidInput, match="no IANA name"):
        host_zone(etc)
