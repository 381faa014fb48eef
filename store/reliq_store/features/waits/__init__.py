"""What messages wait for: their parents, and the messages that their scripts await."""

# Rows of `reliq_meta`: the store has had a wait, and one for a queue. Until then, no commit looks.
IN_USE, QUEUES_IN_USE = "waits", "awaits"
