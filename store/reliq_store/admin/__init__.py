"""What an operator does: select, replay, prune, check, configure and move a store."""
