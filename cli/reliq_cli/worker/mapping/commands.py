"""How the command of each item of a `map` is started, and what is noted when it ends."""

from collections.abc import Mapping

from reliq_cli.handlers import shell
from reliq_cli.handlers.call import Call
from reliq_cli.handlers.pool import Commands
from reliq_cli.process import destination, enclosing, environment
from reliq_cli.process.spawning import Exit, Spawn
from reliq_cli.worker.mapping.items import Item, as_left
from reliq_cli.worker.mapping.template import Template
from reliq_store.features.calls.maps import MapRequest
from reliq_store.model import limits
from reliq_store.model.fingerprints import Fingerprint, digest
from reliq_store.model.outcomes import Outcome
from reliq_store.model.text import to_json
from reliq_store.policy.handlers import OWN_COMMAND
from reliq_store.storage.database import Database


class ItemCommands(Commands):
    def __init__(
        self,
        database: Database,
        request: MapRequest,
        env: Mapping[str, str],
        script: enclosing.Script | None,  # that the items' steps belong to
    ) -> None:
        super().__init__(database.location)
        self._database, self._template, self._env = database, Template(request.template), env
        self._is_named, self._script = request.name is not None, script
        self._stdout_is_log = destination.of_stdout() == "log"
        # By message: the unfinished items that have keys, and what is yet to be recorded.
        self.keyed: dict[int, tuple[Item, str]] = {}
        self.exits: dict[int, Exit] = {}
        self.works: dict[int, Fingerprint] = {}

    def spawn(self, call: Call) -> Spawn:
        if call.handler == OWN_COMMAND:
            env = environment.of_attempt(call.message, self._database.location)
            argv = self._template.argv(call.body)
            spawn = shell.limited(call, argv, env)
        else:
            spawn = super().spawn(call)
        env = environment.of_callers_attempt(spawn.env, self._database)
        if self._script:
            item, key = self.keyed[call.message.id]
            # An item that runs again for its --input is other work, and so are its steps.
            scope = digest(to_json([key, item.work.inputs]).encode())[:16]
            script = self._script.in_item(scope).in_attempt(call.message.id, call.message.attempts)
            env = script.adopting(env)
        return spawn._replace(
            env={**env, **self._env},
            keeps_whole=True,
            result_limit=limits.BODY_BYTES if self._is_named else 0,
            stdout_is_log=self._stdout_is_log,
            leaves_running=True,
        )

    def outcome(self, call: Call, ended: Exit) -> Outcome:
        self.exits[call.message.id] = ended
        keyed = self.keyed.get(call.message.id) if self._is_named and not ended.status else None
        if keyed and (work := as_left(keyed[0])):
            self.works[call.message.id] = work
        outcome = ended.outcome()
        return outcome._replace(final=True, reason=ended.why_final) if ended.why_final else outcome
