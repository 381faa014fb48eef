"""The kinds of handler: commands, URLs and Python functions."""
