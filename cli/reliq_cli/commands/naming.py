"""Wherever a message's id is taken, so is the `--name` of a `retry`."""

from reliq_cli.arguments.declarations import Call, Named
from reliq_cli.commands.opening import open_store
from reliq_store.features.calls import names


def resolve(call: Call) -> None:
    """Puts ids in place of the names among the call's values."""
    with open_store(call, silent=True) as database:

        def resolved(value: object) -> object:
            if isinstance(value, Named):
                return database.read(names.resolve, value.name)
            return list(map(resolved, value)) if isinstance(value, list) else value

        vars(call).update({key: resolved(value) for key, value in vars(call).items()})
