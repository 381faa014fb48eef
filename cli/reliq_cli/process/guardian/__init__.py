"""The process that starts every command, and outlives reliq to kill them."""
