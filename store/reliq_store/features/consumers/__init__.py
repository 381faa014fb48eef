"""Receiving and acknowledging, for a consumer that is not a worker."""
