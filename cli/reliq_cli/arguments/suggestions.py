"""What a mistyped verb, name or flag was probably meant to be."""

from collections.abc import Collection
from difflib import get_close_matches

# Other tools' words, and the commands that do that here.
_MEANINGS = {
    "logs tail stdout cat": ("output", "log"),
    "history audit events": ("log", "inspect"),
    "send add push put publish submit produce": ("enqueue", "run"),
    "get pop pull fetch consume dequeue read": ("receive", "inspect"),
    "show describe info view why peek": ("inspect", "status"),
    "ls jobs messages find search dead failed dlq": ("list", "status"),
    "ps top stats watch monitor health": ("status", "doctor"),
    "requeue redrive rerun resubmit restart": ("replay", "retry"),
    "kill stop abort": ("cancel", "queue pause"),
    "rm remove delete del purge clean clear gc": ("prune", "cancel", "queue rm"),
    "mv park transfer": ("move",),
    "work start serve daemon drain": ("worker",),
    "install systemd launchd": ("service install",),
    "exec do": ("run", "retry"),
    "parallel xargs each foreach": ("map",),
    "cron crontab every timer": ("schedule",),
    "checkpoint": ("step",),
    "undo revert": ("cancel", "rollback"),
    "approve answer signal": ("enqueue",),
    "pause": ("queue pause", "schedule pause"),
    "resume unpause": ("queue resume", "schedule resume"),
    "check fsck verify": ("doctor",),
    "sql select": ("query",),
    "dump": ("export", "backup"),
    "restore load": ("import",),
    "transaction": ("tx", "begin", "atomic"),
}
_MEANINGS_IN_FAMILY = {
    "ls": ("list",),
    "add create new edit update": ("set", "open"),
    "get info describe inspect status": ("show",),
    "remove delete del drop": ("rm", "reset", "close"),
    "stop disable": ("pause",),
    "start enable unpause": ("resume",),
}
# The nearest flag, --delays, is no help.
_ABOUT_DELAY = "--interval is the wait before a retry, and reliq run --delay starts a command later"
# Flags of xargs and GNU parallel.
_IN_PLACE_IN_MAP = {
    "--delay": "--rate 1/5s starts one item every 5 seconds",
    "--joblog --resume --resume-failed --retry-failed --sqlmaster --sqlworker --sqlandworker": (
        "--name NAME remembers what is done, and --results FILE.csv has a row for each item"
    ),
    "-i -J --replace": "-I STR names the placeholder",
    "-L -l -N --max-lines --max-replace-args": "-n N gives each command up to N lines",
    "-s -x -m --max-chars --exit --show-limits": "-X gives each command as many items as fit",
    "--arg-file --arg-file-sep --arg-sep": "-a FILE reads the items from a file",
    "-C --colsep --csv --header --link --xapply --trim": "--each csv reads rows, with {column}",
    "--halt --halt-on-error": "--fail-fast starts nothing after the first failure",
    "--bar --eta --progress": "drop it, as a terminal always gets a progress bar",
    "-u --ungroup --line-buffer --linebuffer --lb --group": (
        "drop it: each item's output is printed whole when it ends, and --tag says whose it is"
    ),
    "--tagstring --tag-string --ctag": "--tag puts the item before each line",
    "-q --quote": "drop it, as no shell sees the command; --quiet leaves only errors on stderr",
    "-v": "-t prints each command as it starts",
    "-p -o --interactive --open-tty --tty --dryrun": "--dry-run shows the commands; none can ask",
    "-E -e --eof": "end the input with sed '/^END$/,$d'",
    "--process-slot-var": "{%} is the slot's number",
    "--files --res --result --output-as-files": "--results FILE.csv has each item's output",
    "--pipe --pipepart --pipe-part --block --block-size": "split the input, and map its parts",
    "-S --sshlogin --sshloginfile --slf --onall --nonall": "reliq run --any-host shares work out",
    "--load --memfree --memsuspend --noswap --limit": "-j N and --rate N/DUR hold work back",
    "--nice": "put nice before the command",
    "--workdir --wd": "put env -C FOLDER before the command",
    "--shuf": "pass the input through shuf",
    "--tmpdir": "set TMPDIR",
    "--sem --semaphore": "reliq lock NAME --slots N limits separate calls",
    "--will-cite --citation --no-notice --gnu --plus": "drop it",
}
_MOST = 3


def in_place_of(flag: str, command: str) -> str | None:
    known = _IN_PLACE_IN_MAP if command == "reliq map" else {"--delay": _ABOUT_DELAY}
    return next((advice for flags, advice in known.items() if flag in flags.split()), None)


def commands_like(word: str, known: Collection[str], *, in_family: bool) -> list[str]:
    """Those of the known commands that mean the same, and then those that are spelt alike."""
    word = word.lower()
    meanings = _MEANINGS_IN_FAMILY if in_family else _MEANINGS
    meant = [name for words, names in meanings.items() if word in words.split() for name in names]
    meant = [name for name in meant if name in known]
    single_words = [name for name in known if " " not in name]
    spelt = get_close_matches(word, single_words, 2, 0.8 if meant else 0.65)
    return list(dict.fromkeys(meant + spelt))[:_MOST]
