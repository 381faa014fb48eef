"""The end of a stream, in bounded memory. Python hosts use it, so it needs no other module."""

_FLOOD_BYTES = 1 << 20


class Tail:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.data = bytearray()
        self.end = 0  # the length of the whole stream so far
        self.passed_on = 0  # how much of that someone else has been given

    @property
    def start(self) -> int:
        return self.end - len(self.data)

    @property
    def has_news(self) -> bool:
        return self.end > self.passed_on

    def add(self, data: bytes, start: int | None = None) -> bytearray:
        """`start` is for data that may follow a gap. Returns what no longer fits."""
        if start is not None and start != self.end:
            self.data, self.end = bytearray(), start
        self.data += data
        self.end += len(data)
        surplus = max(0, len(self.data) - self.limit)
        dropped = self.data[:surplus]
        del self.data[:surplus]
        return dropped

    def news(self) -> tuple[int, bytes]:
        """What it still has of all that was not passed on, and where that starts."""
        start = max(self.passed_on, self.start)
        return start, bytes(memoryview(self.data)[start - self.start :])

    def skip_flood(self) -> None:
        """For news in passing. A stream that is cut anyway is not worth copying at full speed."""
        if self.start > 0:
            self.passed_on = max(self.passed_on, self.end - _FLOOD_BYTES)

    def take_news(self) -> tuple[int, bytes]:
        news, self.passed_on = self.news(), self.end
        return news
