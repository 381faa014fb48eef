"""What messages wait for: their parents, and the messages that their scripts await."""
