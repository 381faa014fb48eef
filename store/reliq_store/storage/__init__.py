"""The two databases that a store can live in, and the commit that an operation runs in."""
