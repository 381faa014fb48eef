"""The settings of the defaults and of every queue, as one TOML document."""
