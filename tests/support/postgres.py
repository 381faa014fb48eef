import pytest


@pytest.fixture
def postgres_url():
    pytest.skip("no PostgreSQL server program was found")
