import _socket
import os
import threading

import pytest

from reliq_cli.process import channel
from reliq_cli.process.channel import Channel

LARGE = b"x" * 3_000_000


@pytest.fixture
def ends():
    """With macOS's small buffers, and little patience."""
    sockets = _socket.socketpair()
    for each in sockets:
        each.setsockopt(_socket.SOL_SOCKET, _socket.SO_SNDBUF, 8192)
    ends = Channel(sockets[0], patience=0.2), Channel(sockets[1], patience=None)
    yield ends
    for end in ends:
        end.close()


def deliver(sender, receiver, **options):
    received = []
    while not sender.flush():
        received += receiver.receive(**options)
    return received + receiver.receive(**options)


def test_messages_arrive_whole_and_in_order_however_they_are_split(ends):
    messages = [None, LARGE, *(b"y" * size for size in range(700))]
    for message in messages:
        ends[0].post(message)
    assert deliver(*ends) == messages


def test_flushing_does_not_rely_on_msg_dontwait(ends):
    assert not os.get_blocking(ends[0].fileno())
    ends[0].post(LARGE)
    assert not ends[0].flush()


def test_send_waits_for_a_peer_that_reads(ends):
    sending = threading.Thread(target=ends[1].send, args=(LARGE,))
    sending.start()
    while not (received := ends[0].receive(block=True)):
        pass
    sending.join()
    assert received == [LARGE]


def test_send_hangs_up_on_a_peer_that_does_not_read(ends):
    ends[0].send(LARGE)
    assert ends[0].has_stalled
    assert [(end.receive(), end.is_open) for end in ends] == [([], False)] * 2


def test_a_message_that_there_is_no_memory_for_costs_no_other(ends, monkeypatch):
    class Scarce(bytearray):
        def __iadd__(self, more):
            if len(self) > 100_000:
                raise MemoryError
            return super().__iadd__(more)

    monkeypatch.setattr(channel, "bytearray", Scarce, raising=False)
    receiver = Channel.inherited(os.dup(ends[1].fileno()))
    for message in ("before", LARGE, "after"):
        ends[0].post(message)
    assert deliver(ends[0], receiver, too_large="lost") == ["before", "lost", "after"]
    receiver.close()
