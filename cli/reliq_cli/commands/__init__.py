"""The commands. Each module declares its own, and lists them in `COMMANDS`."""

from importlib import import_module

from reliq_cli.arguments.declarations import Command

_CHAPTERS = {
    "Send and run": ("run", "enqueue", "worker"),
    "Receive": ("receive", "ack"),
    "Inspect and repair": ("inspect", "list_", "replay"),
    "Policies": ("queue", "config"),
    "Transactions": ("transaction", "atomic", "tx"),
    "One-time tasks": ("once", "task"),
    "Operations": ("status", "log", "doctor", "query", "prune"),
}

# The verbs that scripts call line after line. Their modules import nothing heavy.
SCRIPTING_VERBS = {
    "enqueue": "enqueue",
    "receive": "receive",
    "ack": "ack",
    "nack": "ack",
    "extend": "ack",
    "run": "run",
    "once": "once",
    "atomic": "atomic",
    "begin": "transaction",
    "commit": "transaction",
    "rollback": "transaction",
    "worker": "worker",
}


def _declared_in(module: str) -> list[Command]:
    return list(import_module(f"{__name__}.{module}").COMMANDS)


def scripting_verb(verb: str) -> Command | None:
    if verb not in SCRIPTING_VERBS:
        return None
    return next(command for command in _declared_in(SCRIPTING_VERBS[verb]) if command.name == verb)


def chapters() -> dict[str, list[Command]]:
    return {
        heading: [command for module in modules for command in _declared_in(module)]
        for heading, modules in _CHAPTERS.items()
    }
