"""A real SMTP server on the loopback interface."""

import asyncio
import email
import email.policy
import socket
import threading

from aiosmtpd.smtp import SMTP


class MailServer:
    """Holds its port from the start, but refuses connections until `start`."""

    def __init__(self):
        self._socket = socket.socket()
        self._socket.bind(("127.0.0.1", 0))
        port = self._socket.getsockname()[1]
        self.url = f"mailto://127.0.0.1:{port}?from=reliq@example.com&to=ops@example.com"
        self.messages = []
        self.reply = "250 OK"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    async def handle_DATA(self, server, session, envelope):
        if self.reply.startswith("250"):
            self.messages.append(
                email.message_from_bytes(envelope.content, policy=email.policy.SMTP)
            )
        return self.reply

    def start(self):
        def connection():
            return SMTP(self, hostname="localhost", loop=self._loop)

        self._loop.run_until_complete(self._loop.create_server(connection, sock=self._socket))
        self._thread.start()
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
        self._loop.close()
        self._socket.close()
