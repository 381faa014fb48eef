"""Reading what users give in bulk."""
