"""What a mistyped verb or name was probably meant to be."""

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
_MOST = 3


def commands_like(word: str, known: Collection[str], *, in_family: bool) -> list[str]:
    """Those of the known commands that mean the same, and then those that are spelt alike."""
    word = word.lower()
    meanings = _MEANINGS_IN_FAMILY if in_family else _MEANINGS
    meant = [name for words, names in meanings.items() if word in words.split() for name in names]
    meant = [name for name in meant if name in known]
    single_words = [name for name in known if " " not in name]
    spelt = get_close_matches(word, single_words, 2, 0.8 if meant else 0.65)
    return list(dict.fromkeys(meant + spelt))[:_MOST]
