"""The end of a stream, in bounded memory. Python hosts use it, so it needs no other module."""

from collections.abc import Callable

ADD_MASK = b"::add-mask::"  # A line that starts with it announces a secret.
_FLOOD_BYTES = 1 << 20
_LONGEST_LINE = 16 << 10
_MOST_ANNOUNCED = 1000


class Tail:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.data = bytearray()
        self.end = 0  # the length of the whole stream so far
        self.passed_on = 0  # how much of that someone else has been given
        self.on_announced: Callable[[bytes], None] | None = None
        self._announced: dict[bytes, None] = {}  # in order
        self._line = b"\n"  # the unfinished one, with the break before it, if it may announce

    @property
    def start(self) -> int:
        return self.end - len(self.data)

    @property
    def has_news(self) -> bool:
        return self.end > self.passed_on

    @property
    def announced(self) -> list[bytes]:
        """The secrets that the stream has named, even in what no longer fits."""
        unfinished = self._line.partition(ADD_MASK)[2]
        return [*self._announced, unfinished] if unfinished else [*self._announced]

    def add(self, data: bytes, start: int | None = None) -> None:
        """`start` is for data that may follow a gap."""
        if start is not None and start != self.end:
            self.data, self.end = bytearray(), start
        self._scan(self._line + data)
        self.data += data
        self.end += len(data)
        del self.data[: max(0, len(self.data) - self.limit)]

    def _scan(self, text: bytes) -> None:
        # The search for one byte is many times quicker, and most bulk data fails it.
        if b":" in text and ADD_MASK in text:
            for line in text.split(b"\n")[1:-1]:
                self._note(line)
        last = text.rfind(b"\n")
        self._line = text[last : last + _LONGEST_LINE] if last >= 0 else b""
        if len(self._line) == _LONGEST_LINE:
            self._note(self._line)
            self._line = b""
        elif not ADD_MASK.startswith(self._line.lstrip()[: len(ADD_MASK)]):
            self._line = b""

    def _note(self, line: bytes) -> None:
        before, _, value = line[:_LONGEST_LINE].partition(ADD_MASK)
        if value and not before.strip() and value not in self._announced:
            if self.on_announced:
                self.on_announced(value)
            self._announced[value] = None
            if len(self._announced) > _MOST_ANNOUNCED:
                del self._announced[next(iter(self._announced))]

    def news(self) -> tuple[int, bytes]:
        """What it still has of all that was not passed on, and where that starts."""
        start = max(self.passed_on, self.start)
        return start, bytes(memoryview(self.data)[start - self.start :])

    def skip_flood(self, wanted: int) -> None:
        """For news in passing, to one who keeps only the last bytes that are `wanted`.

        A stream that is cut anyway is not worth copying at full speed.
        """
        most = min(wanted, _FLOOD_BYTES) if self.start > 0 else wanted
        self.passed_on = max(self.passed_on, self.end - most)

    def take_news(self) -> tuple[int, bytes]:
        news, self.passed_on = self.news(), self.end
        return news
