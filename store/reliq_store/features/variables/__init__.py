"""The variables and input that a stored command's caller had, kept outside the store."""
