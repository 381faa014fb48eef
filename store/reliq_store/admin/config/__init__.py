"""The settings of the defaults, the queues and the schedules, as one TOML document."""
