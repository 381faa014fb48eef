"""The Python interface: a thin face on the operations, which no command needs."""
