"""Calling handlers of every form. `pool` is the way in, and `call` has the types that it takes."""
