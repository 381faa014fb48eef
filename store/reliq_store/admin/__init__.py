"""What an operator does: replay, prune, check, configure and move a store."""
