"""The plans that people have been shown. Each is carried out at most once."""

import secrets
from threading import Lock

from reliq_cli.console.actions import MOST_MESSAGES, Outcome, Plan
from reliq_cli.console.queries import Query
from reliq_store.model.errors import Conflict, InvalidInput, ReliqError
from reliq_store.model.text import check_name, check_note
from reliq_store.opening import open_database
from reliq_store.storage.unit_of_work import on_behalf_of

_MOST_PLANS = 200
_MOST_IDS = 10 * MOST_MESSAGES
_PATIENCE_SECONDS = 10


class Plans:
    def __init__(self, location: str | None, reliq: str) -> None:
        self._location, self._reliq = location, reliq
        self._plans: dict[str, Plan] = {}
        self._outcomes: dict[str, Outcome] = {}
        self._keeping, self._acting = Lock(), Lock()

    def keep(self, plan: Plan) -> str:
        """Returns its ticket. The oldest are forgotten."""
        ticket = secrets.token_urlsafe(16)
        with self._keeping:
            self._plans[ticket] = plan
            while (
                len(self._plans) > _MOST_PLANS
                or sum(each.size for each in self._plans.values()) > _MOST_IDS
            ):
                oldest = next(iter(self._plans))
                del self._plans[oldest]
                self._outcomes.pop(oldest, None)
        return ticket

    def find(self, ticket: str) -> Plan:
        if (plan := self._plans.get(ticket)) is None:
            cause = "this form has expired, so nothing was done just now"
            raise Conflict(cause, remedy="go back, and choose the action again")
        return plan

    def outcome(self, ticket: str | None) -> Outcome | None:
        return self._outcomes.get(ticket or "")

    def carry_out(self, ticket: str, form: Query) -> None:
        """A second call waits for the first, and does nothing. A bad form may be sent again."""
        with self._acting:
            plan = self.find(ticket)
            if ticket in self._outcomes:
                return
            name = check_name((form.get("name") or "").strip())
            check_note(form.get("note"))
            outcome = self._outcomes[ticket] = Outcome(command=plan.command(self._reliq, form))
            outcome.error = "it broke off; reliq log shows what was done"
            try:
                # Its own connection, so that pages are served while it waits to write.
                with (
                    open_database(self._location, create=False) as database,
                    database.waiting_at_most(_PATIENCE_SECONDS),
                    on_behalf_of(name),
                ):
                    plan.do(database, form, outcome)
                outcome.error = None
            except ReliqError as error:
                outcome.error = str(error)
                if isinstance(error, InvalidInput) and not outcome.changed:
                    self._outcomes.pop(ticket, None)
                    raise
