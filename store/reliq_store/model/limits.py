"""How large things may be."""

BODY_BYTES = 16 << 20
HEADER_BYTES = 64 << 10
OUTPUT_BYTES = 64 << 10
NAME_CHARACTERS = 200
NOTE_CHARACTERS = 1000
# Keys, groups and ack ids are indexed beside a queue's name, and must fit a PostgreSQL index entry.
LABEL_BYTES = 1024
DURATION_SECONDS = 36525 * 86400
JSON_DEPTH = 100
MESSAGES_PER_ENQUEUE = 1_000_000
STEPS_PER_MESSAGE = 100_000
STEP_NAME_CHARACTERS = 1000
PARENTS = 100_000
OPERATIONS_PER_TRANSACTION = 100_000
RETRY_AFTER_SECONDS = 86400
LARGEST_ID = 2**63 - 1

# Work that can grow without bound goes this many rows at a time, so that other writers get a turn.
BATCH = 1000


# Fewer than this many messages have their first log entry in their row, as `reliq_unlogged` knows.
LOGGED_IN_ROWS = 100
