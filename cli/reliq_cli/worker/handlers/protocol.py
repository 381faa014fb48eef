"""What the worker and a host say to each other. A host is a long-lived process that runs calls.

The worker numbers each batch. A host answers the calls of one batch in order, but may have several
batches in flight and answer them in any order. The worker ignores a number that it no longer
knows. A host exits when its channel closes.
"""

import os
from typing import Final

from reliq_cli.process.channel import Channel
from reliq_cli.process.spawning import LENT_DESCRIPTOR

# To the host: (order, batch, *details).
RUN: Final = "run"  # details: when it must start no more prefetched calls, and the requests
CANCEL: Final = "cancel"  # only to a host that supervises its calls; it still answers

# From the host: (event, batch, detail). The batch is None for an event about the host itself.
LOADING: Final = "loading"  # reliq's own code is up, and the handler's comes next
READY: Final = "ready"
SHORT: Final = "short"  # it lacks `detail` and will exit, with all unanswered calls unstarted
BEGUN: Final = "begun"  # from a host that supervises its calls: this one may now have effects
ANSWER: Final = "answer"  # detail: the outcome as a tuple, or None for a success with no output
LAST_ANSWER: Final = "last answer"  # the same, from a host that must be replaced
SKIPPED: Final = "skipped"  # the rest of the batch was too late to start


def channel_to_worker() -> Channel:
    os.set_inheritable(LENT_DESCRIPTOR, False)
    return Channel.inherited(LENT_DESCRIPTOR)
