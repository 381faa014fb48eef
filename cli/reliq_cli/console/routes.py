"""The table of routes. Only `/act` writes."""

import time
import zlib
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Any
from urllib.parse import quote, unquote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from reliq_cli.console import actions
from reliq_cli.console.pages import Site
from reliq_cli.console.queries import FILTERS, Query
from reliq_cli.console.views import jobs, message, messages, overview
from reliq_store.features.calls import names
from reliq_store.model.errors import Conflict, InvalidInput, NotFound, ReliqError
from reliq_store.model.text import check_name, is_digits, one_of, parse_id, quoted
from reliq_store.opening import open_database
from reliq_store.policy.hiding import Hiding
from reliq_store.queue.output import STDERR, STDOUT, STREAMS, Stream
from reliq_store.reports import inspection, output
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot

View = Callable[[Site, Database, Query], dict[str, Any]]

_ASSETS = {
    name: (files("reliq_cli.console").joinpath("static", name).read_bytes(), kind)
    for name, kind in (
        ("console.css", "text/css"),
        ("console.js", "text/javascript"),
        ("icon.svg", "image/svg+xml"),
    )
}
_TROUBLES = {
    InvalidInput: (400, "That can't be used"),
    NotFound: (404, "Not found"),
    Conflict: (409, "Nothing was done"),
}
_LARGEST_FORM = 32 << 10
_NAME_COOKIE = "reliq-name"
_NAME_KEPT_SECONDS = 365 * 86400


def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def _query(request: Request) -> Query:
    return Query.parse(request.scope["query_string"])


def _live(template: str, view: View) -> Callable[[Request], Awaitable[Response]]:
    """A page that its script asks for again, with the tag of what it has."""

    async def endpoint(request: Request) -> Response:
        site, given = _site(request), _query(request)
        query = given.but(done=None)
        url, seen = query.at(request.scope["path"]), request.headers.get("reliq-seen")

        def draw(database: Database) -> bytes:
            values = view(site, database, query.but(**request.path_params))
            outcome = site.plans.outcome(given.get("done")) if seen is None else None
            return site.render(template, query=query, outcome=outcome, **values)

        def draw_afresh() -> bytes:
            with site.reading() as database:
                site.forget(url)
                return draw(database)

        if seen is None:
            return HTMLResponse(await run_in_threadpool(draw_afresh))
        page, at, _ = site.recent(url) or await run_in_threadpool(site.draw, url, draw)
        tag = str(zlib.crc32(page))
        headers = {"Reliq-Tag": tag, "Reliq-Age": f"{time.monotonic() - at:.1f}"}
        return Response(None, 204, headers) if seen == tag else HTMLResponse(page, 200, headers)

    return endpoint


def _overview(site: Site, database: Database, query: Query) -> dict[str, Any]:
    query.refuse_others("queue")
    seen = overview.read(database, site.activity, query.all("queue"))
    return {"overview": seen, "now": seen.now}


def _messages(site: Site, database: Database, query: Query) -> dict[str, Any]:
    query.refuse_others(*FILTERS, "before")
    seen = messages.read(database, query.selector(), query.number("before"))
    queues = [queue.name for queue in database.read(Snapshot.all_queues)]
    return {"messages": seen, "queues": queues, "now": seen.now}


def _message(site: Site, database: Database, query: Query) -> dict[str, Any]:
    seen = message.read(
        database,
        parse_id(query.require("id")),
        site.reliq,
        last_attempt=query.number("attempt"),
        first_step=query.number("step"),
    )
    return {"message": seen, "now": seen.found.now}


def _jobs(site: Site, database: Database, query: Query) -> dict[str, Any]:
    query.refuse_others("name", "from")
    found, first = database.read(jobs.matching, query.all("name")), (query.number("from") or 1) - 1
    shown = database.read(jobs.with_totals, found[first : first + jobs.PAGE])
    return {"jobs": shown, "total": len(found), "first": first, "page_size": jobs.PAGE}


def _job(site: Site, database: Database, query: Query) -> dict[str, Any]:
    return {"job": database.read(jobs.named, check_name(query.require("name")), Hiding())}


def _find(request: Request) -> Response:
    """A message, by its id or its name."""
    wanted = _query(request).require("id").strip().removeprefix("#")
    if not is_digits(wanted):
        with _site(request).reading() as database:
            wanted = str(database.read(names.resolve, names.check_reference(wanted)))
    return RedirectResponse(f"/messages/{wanted}", 303)


def _body(request: Request) -> Response:
    message_id = parse_id(request.path_params["id"])
    with _site(request).reading() as database:
        return PlainTextResponse(database.read(inspection.read_message, message_id)[1])


def _output(request: Request) -> Response:
    query = _query(request)
    stream: Stream = STDERR if one_of(*STREAMS)(query.require("stream")) == STDERR else STDOUT
    with _site(request).reading() as database:
        found = database.read(Snapshot.message, parse_id(request.path_params["id"]))
        kept = output.read(database, found, query.number("attempt"), stream)
    return PlainTextResponse(kept.stored()[0])


def _confirm(request: Request) -> Response:
    site, action = _site(request), request.path_params["action"]
    if action not in actions.PLANNERS:
        raise NotFound(f"there is no action {quoted(action)}")
    # Its own connection, as an exact count may take longer than other pages should wait.
    with open_database(site.location, create=False) as database:
        plan = actions.PLANNERS[action](database, action, _query(request))
    form = Query().but(name=unquote(request.cookies.get(_NAME_COOKIE, "")))
    ticket = site.plans.keep(plan)
    return HTMLResponse(
        site.render("confirm.html", plan=plan, ticket=ticket, form=form, error=None)
    )


async def _form(request: Request) -> Query:
    body = b""
    try:
        async for chunk in request.stream():
            if len(body := body + chunk) > _LARGEST_FORM:
                raise InvalidInput("the form is too large")
    except ClientDisconnect:
        raise InvalidInput("the form was cut short") from None
    return Query.parse(body)


async def _act(request: Request) -> Response:
    site, form = _site(request), await _form(request)
    ticket = form.require("ticket")
    plan = site.plans.find(ticket)
    try:
        await run_in_threadpool(site.plans.carry_out, ticket, form)
    except InvalidInput as error:
        page = site.render("confirm.html", plan=plan, ticket=ticket, form=form, error=str(error))
        return HTMLResponse(page, 400)
    site.forget()
    response = RedirectResponse(f"{plan.back}{'&' if '?' in plan.back else '?'}done={ticket}", 303)
    name = quote(form.get("name") or "", errors="replace")
    response.set_cookie(_NAME_COOKIE, name, _NAME_KEPT_SECONDS, httponly=True)
    return response


async def _asset(request: Request) -> Response:
    if (asset := _ASSETS.get(request.path_params["name"])) is None:
        raise HTTPException(404)
    return Response(asset[0], media_type=asset[1])


async def _trouble(request: Request, error: Exception) -> Response:
    site = _site(request)
    status, title = next(
        (how for kind, how in _TROUBLES.items() if isinstance(error, kind)),
        (503, "The store can't be read"),
    )
    text = str(error)
    if isinstance(error, HTTPException):
        status, title, text = error.status_code, error.detail, "the console has no such page"
    # An action's outcome is told even if its message has gone since.
    outcome = site.plans.outcome(request.query_params.get("done"))
    page = site.render("trouble.html", title=title, text=text, status=status, outcome=outcome)
    return HTMLResponse(page, status)


ROUTES = (
    Route("/", _live("overview.html", _overview)),
    Route("/messages", _live("messages.html", _messages)),
    Route("/messages/{id}", _live("message.html", _message)),
    Route("/messages/{id}/body", _body),
    Route("/messages/{id}/output", _output),
    Route("/find", _find),
    Route("/jobs", _live("jobs.html", _jobs)),
    Route("/job", _live("job.html", _job)),
    Route("/confirm/{action}", _confirm),
    Route("/act", _act, methods=["POST"]),
    Route("/static/{name}", _asset),
)


def application(site: Site) -> Starlette:
    app = Starlette(
        routes=ROUTES, exception_handlers={ReliqError: _trouble, HTTPException: _trouble}
    )
    app.state.site = site
    return app
