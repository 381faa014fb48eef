"""A store in PostgreSQL, which many hosts can share."""
