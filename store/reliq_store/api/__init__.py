"""The Python interface, which the commands use too."""
