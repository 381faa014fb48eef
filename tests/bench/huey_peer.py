"""huey's side of idling.py: a consumer that polls every 10 ms, with no backoff."""

import sys

from bench import handlers, peers

POLL_SECONDS = 0.01


def open_with_task(path):
    app = peers.open_huey(path)
    return app, app.task()(handlers.report_start)


if __name__ == "__main__":
    app, _ = open_with_task(sys.argv[1])
    app.create_consumer(periodic=False, initial_delay=POLL_SECONDS, max_delay=POLL_SECONDS).run()
