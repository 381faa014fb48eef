"""What `reliq --help` and `man reliq` say of the command as a whole."""

SUMMARY = "Retry, parallelise, schedule and resume shell, cron and CI work, with no daemon."

CHOICE_HEADING = "To run a command"
CHOICE = {
    "retry": "now, until it passes or gives up",
    "run": "now; a worker retries it later",
    "map": "once for each line",
    "schedule": "at set times",
    "once": "never again after a success",
    "step": "as a checkpoint inside a script",
}

EXAMPLES = (
    "reliq retry -- pytest -x",
    "ls *.png | reliq map -j 4 -- convert {} small/{}",
    "reliq schedule set backup '0 2 * * *' -- ./backup.sh",
    "reliq retry --name deploy-42 -- ./deploy.sh # skips the finished steps",
    "reliq run -- ./notify.sh                    # on failure, keep it and retry",
    "reliq queue set mail --handler ./send.sh --retries 8",
    "reliq enqueue mail < letter.eml",
    "reliq worker --drain                        # from cron",
    "reliq once add-index --version 1.2 -- ./add-index.sh",
)

# What --help shows of the commands that have many options. --help-all shows the rest.
EVERYDAY_OPTIONS = {
    "retry": """--retries --interval --timeout --ttl --retry-if --retry-on --name --fresh
                --from-step --input --lock --record --stream --label --junit --db --quiet""",
    "run": """--later --strict --record --queue --retries --interval --timeout --delay --key
              --needs --db --quiet""",
    "map": """--jobs --file --null --max-args --placeholder --each --results --keep-order --name
              --fresh --dry-run --retries --timeout --rate --delivery --db --quiet""",
    "step": """--undo --input --creates --at-most-once --retries --interval --timeout
               --db --quiet""",
    "schedule set": """--tz --overlap --missed --late-after --notify --ping --retries --timeout
                       --env --env-file --db --quiet""",
    "enqueue": """--file --each --key --key-field --group --delay --priority --header --needs
                  --retries --timeout --db --quiet""",
    "queue set": """--handler --retries --interval --timeout --no-retry-on --concurrency --rate
                    --notify --keep --unset --db --quiet""",
    "defaults set": "--retries --interval --timeout --notify --dead-to --unset --db --quiet",
    "once": "--version --revision --input --wait --timeout --later --db --quiet",
}

FAMILIES = {
    "schedule": "Run commands at set times, and import a crontab.",
    "service": "Keep a worker running, under systemd, launchd or cron.",
    "queue": "Set, show, list, pause, resume and remove queues.",
    "defaults": "Set the policy that every queue inherits.",
    "notify": "Try the URLs that are told of failures.",
    "tx": "List and show transactions, and stage SQL in one.",
    "session": "Open, close and list named sessions.",
    "task": "List, show, mark and reset one-time tasks.",
}

ENVIRONMENT = {
    "RELIQ_DB": "The store: a path or a postgresql:// URL. --db overrides it.",
    "RELIQ_TX": "The transaction or session to work in. --tx overrides it.",
    "RELIQ_ACTOR": "Whom the log names as on_behalf_of. Default: SUDO_USER.",
    "RELIQ_ALLOW_NETWORK_FS": "1 allows a SQLite store on NFS or SMB. Only one host may use it.",
    "RELIQ_MASK": "For a worker: the names of more variables whose values are secret.",
    "RELIQ_CI": "off stops the groups and annotations of GitHub Actions and GitLab CI.",
    "RELIQ_CONSOLE_TOKEN": "The token of reliq console. Default: a new one at each start.",
    "NO_COLOR": "Turns colour off.",
}

EXIT_CODES = {
    "0": "Done. After a write, it is synced to disk.",
    "1": "Failed.",
    "2": "Bad usage or input. Nothing changed.",
    "3": "Nothing there: an empty queue, or an unknown id.",
    "4": "Conflict: a stale receipt, the wrong state, or an ack id in use.",
    "5": "The transaction was rolled back.",
    "6": "A write's result is unknown. For a transaction, reliq commit with its id finds out.",
    "75": "Nothing happened; try later. The store is busy or unreachable, or a wait timed out.",
}
