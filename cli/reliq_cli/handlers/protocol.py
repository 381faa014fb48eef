"""What a host tells the worker. A host is a long-lived process that runs calls.

The worker numbers each batch. A host answers the calls of one batch in order, but may have several
batches in flight and answer them in any order. The worker ignores a number that it no longer
knows. A host exits when its input ends.

Python and stream handlers say these things in JSON lines, and the URL host through a `Channel`.
"""

from typing import Any, Final

# To the URL host: (order, batch, *details).
RUN: Final = "run"  # details: the request
CANCEL: Final = "cancel"  # It still answers.

# To a Python host: lists of requests, each list pickled, after its length in this many bytes.
LENGTH_BYTES: Final = 4

# The kind of event, its batch, and a detail. The batch is None for an event about the host itself.
Event = tuple[str, int | None, Any]

LOADING: Final = "loading"  # reliq's own code is up, and the handler's comes next
READY: Final = "ready"  # detail: True if it takes only one call at a time after all
SHORT: Final = "short"  # it lacks `detail` and will exit, with all unanswered calls unstarted
BEGUN: Final = "begun"  # from a host that supervises its calls: this one may now have effects
OUTPUT: Final = "output"  # detail: the arguments of `Batch.add_output`
SUCCEEDED: Final = "succeeded"  # detail: how many calls in a row did, with no result
ANSWER: Final = "answer"  # detail: the outcome as a tuple
LAST_ANSWER: Final = "last answer"  # the same, from a host that must be replaced
SKIPPED: Final = "skipped"  # the rest of the batch was too late to start
BROKEN: Final = "broken"  # detail: how it broke the protocol. With no batch, all of them fail.
