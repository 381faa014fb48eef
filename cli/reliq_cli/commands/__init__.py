"""The commands. Each module declares its own, and lists them in `COMMANDS`."""

from importlib import import_module

from reliq_cli.arguments.declarations import Command

_CHAPTERS = {
    "Send and run": ("run", "enqueue", "worker"),
    "Receive": ("receive", "settle"),
    "Inspect and repair": ("inspect", "listing", "intervene"),
    "Policies": ("queues", "config"),
    "Transactions": ("transactions", "atomic", "tx"),
    "One-time tasks": ("once", "tasks"),
    "Operations": ("status", "log", "doctor", "query", "upkeep"),
}

# The verbs that scripts call line after line. Their modules import nothing heavy.
SCRIPTING_VERBS = {
    "enqueue": "enqueue",
    "receive": "receive",
    "ack": "settle",
    "nack": "settle",
    "extend": "settle",
    "run": "run",
    "once": "once",
    "atomic": "atomic",
    "begin": "transactions",
    "commit": "transactions",
    "rollback": "transactions",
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
