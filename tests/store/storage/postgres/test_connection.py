"""The connection's own way of waiting for the server."""

import psycopg
import pytest
from psycopg.waiting import Wait

from reliq_store.storage.postgres.connection import Connection


def test_an_exchange_on_a_lost_connection_is_cleaned_up_at_once(postgres_url):
    cleaned_up = []

    def exchange():
        try:
            yield Wait.R
        finally:  # As psycopg's does, at the end of a pipeline.
            cleaned_up.append(True)
            connection.pgconn.send_flush_request()

    connection, unfinished = Connection.connect(postgres_url), exchange()
    connection.close()
    with pytest.raises(psycopg.OperationalError):
        connection.wait(unfinished)
    assert cleaned_up
