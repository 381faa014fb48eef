"""A real `reliq console`, and a client that follows no redirect."""

import html
import re
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

MARKUP = "<img src=x onerror=\"alert('x')\">&amp;</pre>"


class Console:
    def __init__(self, reliq, *options, env=None):
        self.process = reliq.start("console", *options, env=env)
        self.url = self.process.stdout.readline().decode().strip()
        assert self.url, self.process.stderr.read()
        parts = urlsplit(self.url)
        self.address, self.origin = parts.netloc, f"http://{parts.netloc}"
        self.cookie = None
        self.cookie = self.ask("GET", f"/?{parts.query}").headers["set-cookie"].partition(";")[0]

    def ask(self, method, path, form=None, **headers):
        """A header that is None is left out."""
        headers = {k: v for k, v in ({"Cookie": self.cookie} | headers).items() if v is not None}
        connection = HTTPConnection(self.address, timeout=60)
        connection.request(method, path, form and urlencode(form), headers)
        with connection.getresponse() as response:
            text = response.read().decode(errors="replace")
        connection.close()
        return SimpleNamespace(status=response.status, headers=response.headers, text=text)

    def page(self, path, status=200, **query):
        response = self.ask("GET", f"{path}?{urlencode(query)}" if query else path)
        assert response.status == status, words(response.text)
        return response.text

    def plan(self, action, **query):
        return re.search(r'name="ticket" value="(.+?)"', self.page(f"/confirm/{action}", **query))[
            1
        ]

    def act(self, ticket, **form):
        """Returns what the next page says of it."""
        response = self.ask("POST", "/act", {"ticket": ticket, "name": "ops", **form})
        assert response.status == 303, words(response.text)
        page = self.ask("GET", response.headers["location"]).text
        return words(re.search(r'(?s)role="status">(.*?)</div>', page)[1])

    def stop(self):
        self.process.terminate()
        assert self.process.communicate(timeout=60) == (b"", b"")


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())


def kill(store, queue, bodies, fault="exit:1"):
    """Returns the ids of new messages that are dead."""
    store.set_queue(queue, retries=0)
    ids = store.enqueue_many(queue, bodies)
    for message in store.receive(queue, limit=len(ids)):
        store.nack(message, fault=fault)
    return list(ids)
