"""A worker on the queue MOMENT that is killed at that moment. Run it as a script."""

import os
import signal
import sys

from reliq_cli.worker.log import WorkerLog
from reliq_cli.worker.loop import Worker
from reliq_cli.worker.plan import Plan
from reliq_store.opening import open_database
from reliq_store.queue import leases, plain


def work_until(moment):
    database, reported = open_database(), []
    commit = database.commit

    def reach(name):
        if name == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    def watched(report):
        def watched_report(change, endings):
            if endings:
                reach("after-handler")
            result = report(change, endings)
            reported.extend(result or ())
            if reported:
                reach("in-commit")
            return result

        return watched_report

    def watched_commit(*args, **options):
        done = commit(*args, **options)
        if getattr(done.result, "batches", None):
            reach("before-handler")
        if reported:
            reach("after-commit")
        return done

    database.commit = watched_commit
    leases.report, plain.report = watched(leases.report), watched(plain.report)
    os.environ["DOOMED_WORKER"] = str(os.getpid())  # for the moments inside the handler
    Worker(database, Plan([moment], lease=3600), WorkerLog()).run()


if __name__ == "__main__":
    work_until(sys.argv[1])
