from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from support.command import wait_until
from support.proxy import CommitDropper


@pytest.fixture
def location(postgres_url):
    return postgres_url


@pytest.fixture
def outsider(postgres_url):
    """A connection to the store's database that is not reliq's."""
    with psycopg.connect(postgres_url, autocommit=True, prepare_threshold=None) as connection:
        yield connection


@pytest.fixture
def until_blocked(outsider):
    """Waits until some connection waits for a lock."""
    query = "SELECT 1 FROM pg_locks WHERE NOT granted"
    return lambda: wait_until(lambda: outsider.execute(query).fetchone())


@pytest.fixture
def threads():
    with ThreadPoolExecutor(16) as pool:
        yield pool


@pytest.fixture
def proxy(postgres_cluster):
    with CommitDropper(postgres_cluster) as dropper:
        yield dropper
