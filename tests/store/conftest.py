import pytest

from reliq_store.admin.doctor import invariants
from support.rig import Rig


@pytest.fixture
def rig(store):
    """The store on a fake clock. Whatever a test does with it, it must be left sound."""
    yield Rig(store)
    assert store._database.read(invariants.breaches) == []
