"""Pure rules: no store, no clock and no random source but those passed in."""
