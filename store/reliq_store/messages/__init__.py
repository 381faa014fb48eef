"""A message's life: enqueued, claimed, settled, and perhaps replayed."""
