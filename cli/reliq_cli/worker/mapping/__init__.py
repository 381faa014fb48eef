"""`map`: a worker for its own queue, between a reader of items and a printer of their output."""
